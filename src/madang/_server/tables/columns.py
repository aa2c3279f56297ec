"""The kinds of column that many tables have."""

from __future__ import annotations

import time
from typing import Any, Final

from sqlalchemy import BigInteger, Boolean, Column, Double, ForeignKey, Integer, MetaData, Table, Text
from sqlalchemy.schema import SchemaItem

METADATA: Final = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)
ID: Final = BigInteger().with_variant(Integer, "sqlite")


def table(name: str, *items: SchemaItem) -> Table:
    """A table with an `id`, which is never given twice, and the time at which each row was `created`."""
    own = (Column("id", ID, primary_key=True), Column("created", Double, nullable=False, default=time.time))
    return Table(name, METADATA, *own, *items, sqlite_autoincrement=True)


def text(name: str, default: str | None = "", **more: Any) -> Column[str]:
    """With no default, it must be given."""
    return Column(name, Text, nullable=False, default=default, **more)


def switch(name: str, default: bool = False) -> Column[bool]:
    return Column(name, Boolean, nullable=False, default=default)


def reference(
    name: str, target: str, on_delete: str = "CASCADE", *, nullable: bool = False, index: bool = True
) -> Column[int]:
    return Column(name, ID, ForeignKey(f"{target}.id", ondelete=on_delete), nullable=nullable, index=index)
