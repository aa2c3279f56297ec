"""Keeping the durations of changes in the user's cache, from one apply to the next."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import Final

from madang._base.cache import Cache
from madang._engine.apply.durations import Durations
from madang._operations.requests import OperationSettings

_OF_TYPES: Final = "durations/types"
_MAX_ENTRIES: Final = 20_000


@contextmanager
def remembered_durations(settings: OperationSettings) -> Iterator[Durations]:
    """The durations for a folder's apply. Those that it measures are stored afterwards, even if it fails."""
    cache = Cache(settings.environment)
    place = f"{settings.folder} {settings.workspace}"
    names = (f"durations/{sha256(place.encode(errors='replace')).hexdigest()}", _OF_TYPES)
    durations = Durations(*(json.loads(bytes(cache.read(name) or b"{}")) for name in names))
    try:
        yield durations
    finally:
        if durations.learn():
            for name, known in zip(names, (durations.of_folder, durations.of_types), strict=True):
                cache.write(name, json.dumps(dict(list(known.items())[-_MAX_ENTRIES:])).encode())
