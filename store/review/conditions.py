"""SQL conditions on decisions. They are cached, since building one takes longer than running it."""

from functools import cache, lru_cache
from typing import Any

from memedesk.core.domain.enums import DecisionKind
from memedesk.store.database.dialect import bypass_index
from memedesk.store.database.schema import decisions, memes
from sqlalchemy import ColumnElement, exists

VERDICT_KINDS = (DecisionKind.DECIDE, DecisionKind.ADJUDICATE)
_UNDOS, _REVIEWER_DECISIONS = decisions.alias("undo"), decisions.alias("reviewer_decisions")


@cache
def is_active_decision(table: Any = decisions) -> ColumnElement[bool]:
    """Build the condition on `table`, which is `decisions` or an alias, that a row is no undo nor undone."""
    return (table.c.kind != DecisionKind.UNDO) & ~exists().where(_UNDOS.c.undoes_id == table.c.id)


@lru_cache(256)
def has_decided(reviewer: str, include_undone: bool = False) -> ColumnElement[bool]:
    """Build the condition on `memes` that `reviewer` has given a verdict."""
    columns = _REVIEWER_DECISIONS.c
    # The reviewer's index lists all their decisions. The meme's is more selective.
    is_by_reviewer = bypass_index(columns.reviewer) == reviewer
    condition = exists().where(columns.meme_id == memes.c.id, is_by_reviewer, columns.kind.in_(VERDICT_KINDS))
    return condition if include_undone else condition.where(is_active_decision(_REVIEWER_DECISIONS))
