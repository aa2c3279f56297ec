"""Putting a folder in place whole or not at all."""

from __future__ import annotations

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(target: Path, root: Path) -> Iterator[Path]:
    """A path to build at. If the block succeeds, what it left there replaces `target`, inside `root`."""
    root.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(dir=root, prefix=".installing-"))
    try:
        yield staging / "new"
        if os.path.lexists(staging / "new"):
            target.parent.mkdir(parents=True, exist_ok=True)
            with _exclusive(target.parent):
                if os.path.lexists(target):
                    target.rename(staging / "old")
                (staging / "new").rename(target)
    finally:
        shutil.rmtree(staging)


@contextmanager
def _exclusive(folder: Path) -> Iterator[None]:
    """Runs that share a plugin cache may install the same package at once."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # NFS cannot lock a folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
