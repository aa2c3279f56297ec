"""The database's tables. Times are seconds since the epoch, and a column named `sealed...` is encrypted."""

from importlib import import_module
from pkgutil import iter_modules

from sqlalchemy import MetaData

from madang._server.tables.columns import METADATA


def all_tables() -> MetaData:
    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return METADATA
