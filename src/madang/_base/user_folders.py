"""Where madang keeps a user's own files."""

from collections.abc import Mapping
from pathlib import Path


def user_folder(environment: Mapping[str, str], variable: str, default: str) -> Path:
    """madang's folder in the one that an XDG variable names, or else in `default` under the home folder."""
    return Path(environment.get(variable) or Path(environment.get("HOME") or Path.home(), default), "madang")
