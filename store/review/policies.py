"""The team's review policy. Each save adds a version, and a decision records the displayed version."""

from typing import Any

from memedesk.core.domain.policy import Policy
from memedesk.core.errors import MemeDeskError, format_validation_errors
from memedesk.store.database.schema import policies
from memedesk.store.workspace import Workspace
from pydantic import ValidationError
from sqlalchemy import Connection, insert, select

_NEWEST_POLICY = select(policies).order_by(policies.c.id.desc()).limit(1)


def find_policy(connection: Connection, version: int | None = None) -> Policy:
    """Return the policy `version`, by default the newest, or the default policy if there is no such row."""
    row = connection.execute(
        _NEWEST_POLICY.where(policies.c.id == version) if version else _NEWEST_POLICY
    ).first()
    return Policy(version=row.id, **row.body) if row else Policy()


def load_policy(workspace: Workspace, version: int | None = None) -> Policy:
    """Return the policy `version`, by default the newest. An unknown version gives the default policy."""
    with workspace.begin_read() as connection:
        return find_policy(connection, version)


def save_policy(workspace: Workspace, author: str, **fields: Any) -> int:
    """Store `fields` as a new `Policy`, and return its version. Raise `MemeDeskError` if one is invalid."""
    try:
        body = Policy(**fields).model_dump(exclude={"version"})
    except ValidationError as error:
        raise MemeDeskError(f"Not saved. {format_validation_errors(error.errors())}.") from error
    body |= {name: list(dict.fromkeys(body[name])) for name in ("reasons", "actions", "figures")}
    with workspace.begin_write() as connection:
        statement = insert(policies).returning(policies.c.id)
        return connection.execute(statement, {"author": author, "body": body}).scalar_one()


def list_policies(workspace: Workspace) -> list[tuple[int, str, str]]:
    """Return the version, author and timestamp of each policy, newest first."""
    query = select(policies.c.id, policies.c.author, policies.c.created_at).order_by(policies.c.id.desc())
    with workspace.begin_read() as connection:
        return [(row.id, row.author, row.created_at) for row in connection.execute(query)]
