"""SQL constructs that only SQLite has, or that only its query planner needs."""

import json
from collections.abc import Iterable
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Insert,
    Integer,
    Select,
    Table,
    TableValuedAlias,
    func,
    insert,
    select,
)

# SQLite's INTEGER has 64 bits, and released workspaces declare that type.
INT64 = BigInteger().with_variant(Integer, "sqlite")


def insert_or_ignore(table: Table) -> Insert:
    """Build an INSERT that skips each row that conflicts with a stored one."""
    return insert(table).prefix_with("OR IGNORE")


def insert_or_replace(table: Table) -> Insert:
    """Build an upsert that first deletes every row that conflicts on any unique constraint.

    `claims` relies on both of its constraints, and `vectors` on the new row getting a new id.
    """
    return insert(table).prefix_with("OR REPLACE")


def choose_value(condition: ColumnElement[bool], if_true: Any, if_false: Any) -> ColumnElement[Any]:
    """Build SQL's `iif`. A NULL `condition` selects `if_false`."""
    return func.iif(condition, if_true, if_false)


def expand_json_array(document: Any, key: str | None = None) -> TableValuedAlias:
    """Build a table whose column `value` has the items of the array `document`, or `document[key]`."""
    arguments = (document,) if key is None else (document, f"$.{key}")
    return func.json_each(*arguments).table_valued("value")


def extract_json_text(document: ColumnElement[Any], key: str) -> ColumnElement[str]:
    """Select the string `document[key]`, for an item of `expand_json_array`."""
    return func.json_extract(document, f"$.{key}")


def select_integers(values: Iterable[int]) -> Select[Any]:
    """Select `values` through one bound parameter, since SQLite limits the number of parameters."""
    return select(expand_json_array(json.dumps([*map(int, values)])).c.value)


def bypass_index(column: ColumnElement[Any]) -> ColumnElement[Any]:
    """Wrap `column` so that the planner uses no index for a comparison with it. The value becomes text."""
    return column.concat("")


def match_boolean_unindexed(column: ColumnElement[bool], value: bool) -> ColumnElement[bool]:
    """Build `column == value` for a NOT NULL column, in a form for which the planner uses no index."""
    return column.is_not(not value)
