"""The principal of the command line. Every command imports this, so it imports no database code."""

import getpass
from typing import Self

from memedesk.core.domain.enums import AccountRole
from memedesk.core.domain.principal import Principal
from memedesk.core.settings import Settings


def get_local_user_name(settings: Settings) -> str:
    """Return the name that is recorded for actions without a login."""
    try:
        return settings.reviewer or getpass.getuser()
    except OSError:  # A container may run under a user id that has no name.
        return "owner"


class LocalOwner(Principal):
    """A lead who can read the workspace's files, so blind mode and second review hide nothing."""

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        """Return a principal with the local user's name and the lead role."""
        return cls(get_local_user_name(settings), AccountRole.LEAD)
