"""Filters on memes, and their storage under a name."""

from typing import Annotated, Literal

from memedesk.core.domain.enums import Verdict
from memedesk.core.domain.meme import MAX_NAME_LENGTH, normalize_entity_name
from memedesk.core.errors import MemeDeskError
from memedesk.store.database.dialect import choose_value, insert_or_ignore, match_boolean_unindexed
from memedesk.store.database.schema import (
    IS_VISIBLE,
    annotations,
    decision_fields,
    decisions,
    holdout_assignments,
    imported_labels,
    match_ids,
    memes,
    mentions,
    saved_filters,
)
from memedesk.store.memes.splits import select_imported_split
from memedesk.store.review.conditions import has_decided
from memedesk.store.review.visibility import VisibilityPolicy
from memedesk.store.workspace import Workspace
from pydantic import BaseModel, Field, StringConstraints
from sqlalchemy import ColumnElement, Connection, delete, exists, select

HOLDOUT_SPLIT = "hold-out"
MAX_QUERY_LENGTH = 500
Percent = Annotated[float, Field(ge=0, le=100)]


class Filter(BaseModel, frozen=True):
    """A selection of memes. The field names are keys in saved filters.

    `verdict`, `role` and the confidence range refer to the prediction, and `label` to the final label.
    `by` selects full-text or semantic search for `query`, and `like` is the meme for a similarity search.
    """

    query: Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_QUERY_LENGTH)] = ""
    by: Literal["words", "meaning"] = "words"
    like: int | None = None
    only: tuple[int, ...] | None = None  # meme ids, such as those in one cell of a table
    title: str = ""  # describes `like` or `only`
    demo: bool = False
    batch: int | None = None
    split: str | None = None
    verdict: str | None = None
    least_confidence: Percent = 0
    most_confidence: Percent = 100
    label: str | None = None
    entity: str | None = None
    role: str | None = None
    reviewer: str | None = None
    tag: str | None = None

    def build_conditions(
        self, connection: Connection, visibility: VisibilityPolicy
    ) -> list[ColumnElement[bool]]:
        """Build the conditions on `memes` for all but `query` and `like`. That for `label` is a prefilter."""
        # A scan of the primary key needs no sort.
        conditions = [IS_VISIBLE, match_boolean_unindexed(memes.c.demo, self.demo)]
        if self.only is not None:
            conditions.append(match_ids(self.only))
        if self.batch:
            conditions.append(memes.c.batch_id == self.batch)
        if self.split == HOLDOUT_SPLIT:
            conditions.append(
                memes.c.id.in_(select(holdout_assignments.c.meme_id).where(holdout_assignments.c.held_out))
            )
        elif self.split:
            conditions.append(select_imported_split(connection) == self.split)
        if self.tag:  # A tag may reveal a prediction or a decision.
            tagged_ids = select(annotations.c.meme_id).where(annotations.c.tag == self.tag)
            conditions += [memes.c.id.in_(tagged_ids), visibility.can_see_all]
        if self.entity:
            mentioning_ids = select(mentions.c.meme_id).where(
                mentions.c.entity_key == normalize_entity_name(self.entity)
            )
            conditions.append(memes.c.id.in_(mentioning_ids))
        # A match would reveal the value, so a filter skips the memes whose value is hidden.
        for restricted_conditions, is_allowed in (
            (self._build_prediction_conditions(), visibility.can_see_prediction),
            (self._build_decision_conditions(), visibility.can_see_decisions),
        ):
            conditions += [*restricted_conditions, is_allowed] if restricted_conditions else []
        return conditions

    def _build_prediction_conditions(self) -> list[ColumnElement[bool]]:
        conditions = [memes.c.verdict == self.verdict] if self.verdict else []
        if (self.least_confidence, self.most_confidence) != (0, 100):
            confidence = choose_value(
                memes.c.verdict == Verdict.HARMFUL, memes.c.probability, 1 - memes.c.probability
            )
            conditions.append((100 * confidence).between(self.least_confidence, self.most_confidence))
        if self.role:
            has_role = exists().where(mentions.c.meme_id == memes.c.id, mentions.c.role == self.role)
            conditions.append(
                has_role.where(mentions.c.entity_key == normalize_entity_name(self.entity))
                if self.entity
                else has_role
            )
        return conditions

    def _build_decision_conditions(self) -> list[ColumnElement[bool]]:
        conditions = [has_decided(self.reviewer)] if self.reviewer else []
        if self.label:
            has_imported_label = exists().where(
                imported_labels.c.meme_id == memes.c.id, imported_labels.c.value == self.label
            )
            has_decided_label = exists().where(
                decisions.c.meme_id == memes.c.id,
                decision_fields.c.decision_id == decisions.c.id,
                decision_fields.c.value == self.label,
            )
            conditions.append(has_imported_label | has_decided_label)
        return conditions


def save_filter(workspace: Workspace, name: str, meme_filter: Filter) -> None:
    """Store the filter. Raise `MemeDeskError` if `name` is empty, too long or in use."""
    if not 0 < len(name.strip()) <= MAX_NAME_LENGTH:
        raise MemeDeskError(f"Give the filter a name, of up to {MAX_NAME_LENGTH} characters.")
    values = {"name": name.strip(), "body": meme_filter.model_dump(exclude_defaults=True)}
    with workspace.begin_write() as connection:
        if not connection.execute(insert_or_ignore(saved_filters), values).rowcount:
            raise MemeDeskError("A filter has that name already. Choose another, or delete that one first.")


def delete_filter(workspace: Workspace, name: str) -> None:
    """An unknown `name` is ignored."""
    with workspace.begin_write() as connection:
        connection.execute(delete(saved_filters).where(saved_filters.c.name == name))


def list_filters(workspace: Workspace) -> list[str]:
    """Return the names of the saved filters, sorted."""
    with workspace.begin_read() as connection:
        return list(connection.scalars(select(saved_filters.c.name).order_by(saved_filters.c.name)))


def load_filter(workspace: Workspace, name: str) -> Filter:
    """Return the filter saved as `name`, or raise `MemeDeskError`."""
    with workspace.begin_read() as connection:
        body = connection.scalar(select(saved_filters.c.body).where(saved_filters.c.name == name))
    if body is None:
        raise MemeDeskError(f"There is no saved filter named {name!r}.")
    return Filter(**body)


def list_reviewers(workspace: Workspace) -> list[str]:
    """Return the sorted names of the users who have recorded a decision."""
    with workspace.begin_read() as connection:
        return list(
            connection.scalars(select(decisions.c.reviewer).distinct().order_by(decisions.c.reviewer))
        )
