"""The blind-mode and second-review rules: which predictions and decisions a reviewer may see."""

from dataclasses import dataclass
from functools import cache
from typing import Self

from memedesk.core.domain.enums import ReviewState
from memedesk.store.accounts.preferences import find_preferences
from memedesk.store.database.schema import memes
from memedesk.store.review.conditions import has_decided
from memedesk.store.review.policies import find_policy
from memedesk.store.workspace import Workspace
from sqlalchemy import ColumnElement, Connection, exists, true


@cache
def awaits_second_review() -> ColumnElement[bool]:
    """Build the condition on `memes` that its decisions reveal a first review: its own or a duplicate's."""
    duplicates = memes.alias("sibling")
    has_waiting_duplicate = exists().where(
        duplicates.c.copy_group == memes.c.copy_group, duplicates.c.review == ReviewState.SECOND_REVIEW
    )
    return (memes.c.review == ReviewState.SECOND_REVIEW) | has_waiting_duplicate


@dataclass(frozen=True)
class VisibilityPolicy:
    """What one reviewer may see. Each property is an SQL condition on `memes`.

    Attributes:
        name: The reviewer. None means a user with access to the workspace directory, who sees everything.
        is_blind: Whether the team's policy or the reviewer's preferences enable blind mode.
    """

    name: str | None = None
    is_blind: bool = False

    @classmethod
    def for_reviewer(cls, workspace: Workspace, name: str) -> Self:
        """Call `from_connection` in a new read transaction."""
        with workspace.begin_read() as connection:
            return cls.from_connection(connection, name)

    @classmethod
    def from_connection(cls, connection: Connection, name: str) -> Self:
        """Set `is_blind` if either the team's policy or the preferences of `name` enable blind mode."""
        return cls(name, find_policy(connection).blind or find_preferences(connection, name).blind)

    @property
    def can_see_prediction(self) -> ColumnElement[bool]:
        """Blind mode hides the prediction until the reviewer's first verdict, even if that is undone."""
        return (
            has_decided(self.name, include_undone=True) if self.name is not None and self.is_blind else true()
        )

    @property
    def can_see_decisions(self) -> ColumnElement[bool]:
        """Other reviewers' decisions are hidden from anyone who may still give the second review."""
        return true() if self.name is None else ~awaits_second_review() | has_decided(self.name)

    @property
    def can_see_all(self) -> ColumnElement[bool]:
        """Guards notes and tags, which may reveal either a prediction or a decision."""
        return self.can_see_prediction & self.can_see_decisions


UNRESTRICTED = VisibilityPolicy()
