"""Each user's display preferences. They are stored on the server, so they apply in every browser."""

from typing import Literal

from memedesk.core.domain.enums import QueueOrder
from memedesk.store.database.dialect import insert_or_replace
from memedesk.store.database.schema import preferences
from memedesk.store.workspace import Workspace
from pydantic import BaseModel, Field
from sqlalchemy import Connection, select


class Preferences(BaseModel, frozen=True):
    """The field names are stored JSON keys. `reveal` is the action that unblurs an image."""

    reveal: Literal["hover", "key", "always"] = "hover"
    grey: bool = False  # greyscale, also after the image is revealed
    theme: Literal["system", "light", "dark"] = "system"
    break_minutes: int = Field(default=0, ge=0, le=480)
    blind: bool = False
    order: QueueOrder = QueueOrder.OLDEST


def find_preferences(connection: Connection, name: str) -> Preferences:
    """Return the preferences of the user `name`, or the defaults."""
    return Preferences(
        **connection.scalar(select(preferences.c.body).where(preferences.c.name == name)) or {}
    )


def load_preferences(workspace: Workspace, name: str) -> Preferences:
    """Return the defaults if the user `name` has saved none."""
    with workspace.begin_read() as connection:
        return find_preferences(connection, name)


def save_preferences(workspace: Workspace, name: str, user_preferences: Preferences) -> None:
    """Replace all stored preferences of the user `name`."""
    with workspace.begin_write() as connection:
        connection.execute(
            insert_or_replace(preferences), {"name": name, "body": user_preferences.model_dump()}
        )
