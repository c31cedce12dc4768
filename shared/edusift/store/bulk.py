"""Reading and writing many rows a statement."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Row, Table, bindparam, update

from edusift.store.dialects import upsert

T = TypeVar("T")
Record = Row[*tuple[Any, ...]]
Rows = Sequence[Mapping[str, Any]]

_MAX_PARAMETERS = 10_000


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def among(
    db: Connection, statement: Any, column: ColumnElement[Any], values: Iterable[Any]
) -> list[Record]:
    """Run `statement` on the rows whose `column` is among `values`, however many those are."""
    narrowed = statement.where(column.in_(bindparam("among", expanding=True)))
    found: list[Record] = []
    for batch in batched(values, _MAX_PARAMETERS):
        result = db.execute(narrowed, {"among": batch})
        found += result.all() if result.returns_rows else ()
    return found


def insert_new(db: Connection, table: Table, rows: Rows) -> None:
    """Insert the rows whose keys are not taken."""
    if rows:
        db.execute(upsert(db, table).on_conflict_do_nothing(), rows)


def replace(db: Connection, table: Table, rows: Rows) -> None:
    """Insert rows, or overwrite those with the same primary key."""
    if rows:
        insert = upsert(db, table)
        fresh = {name: insert.excluded[name] for name in rows[0] if name not in table.primary_key}
        db.execute(insert.on_conflict_do_update(index_elements=table.primary_key, set_=fresh), rows)


def change(db: Connection, table: Table, changes: Mapping[Any, Mapping[str, Any]]) -> None:
    """Update rows by primary key. Every change must name the same columns."""
    if changes:
        (key,) = table.primary_key
        db.execute(
            update(table).where(key == bindparam("row_key")),
            [{**values, "row_key": row_key} for row_key, values in changes.items()],
        )
