"""The user on whose behalf a service runs."""

from dataclasses import dataclass

from memedesk.core.domain.enums import AccountRole
from memedesk.core.errors import MemeDeskError

ROLES_BY_PRIVILEGE = tuple(AccountRole)


class ForbiddenError(MemeDeskError):
    """The principal's role does not permit the operation."""


@dataclass(frozen=True)
class Principal:
    name: str
    role: AccountRole

    def has_role(self, role: AccountRole) -> bool:
        """Whether the principal has `role` or a more privileged one."""
        return ROLES_BY_PRIVILEGE.index(self.role) >= ROLES_BY_PRIVILEGE.index(role)

    def require_role(self, role: AccountRole) -> None:
        """Raise `ForbiddenError` unless `has_role(role)`."""
        if not self.has_role(role):
            raise ForbiddenError(
                f"Only a {role}{'' if role == AccountRole.LEAD else ' or a lead'} may do that."
            )
