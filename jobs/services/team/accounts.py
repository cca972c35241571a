"""Managing accounts, and the logins that produce a `Principal`."""

import secrets

from memedesk.core.domain.enums import AccountRole
from memedesk.core.domain.principal import Principal
from memedesk.store.accounts.users import AccountRepository
from memedesk.store.workspace import Workspace


class AccountService:
    def __init__(self, workspace: Workspace) -> None:
        self._repository = AccountRepository(workspace)

    def list_accounts(self, principal: Principal) -> list[Principal]:
        """Return the accounts, sorted by name. Requires the lead role."""
        principal.require_role(AccountRole.LEAD)
        return self._repository.list_principals()

    def has_lead(self, principal: Principal) -> bool:
        """Return whether any account is a lead. Requires the lead role."""
        principal.require_role(AccountRole.LEAD)
        return any(account.has_role(AccountRole.LEAD) for account in self._repository.list_principals())

    def add_account(self, principal: Principal, name: str, role: AccountRole, password: str) -> None:
        """Requires the lead role.

        Raises `MemeDeskError` if `name` or `password` is invalid, or `name` exists.
        """
        principal.require_role(AccountRole.LEAD)
        self._repository.add_account(name, role, password)

    def set_role(self, principal: Principal, name: str, role: AccountRole) -> None:
        """Requires the lead role. Raises `MemeDeskError` if there is no account `name`."""
        principal.require_role(AccountRole.LEAD)
        self._repository.set_role(name, role)

    def set_password(self, principal: Principal, name: str, password: str) -> None:
        """Set the password, and end all of the account's sessions."""
        principal.require_role(AccountRole.LEAD)
        self._repository.set_password(name, password)

    def remove_account(self, principal: Principal, name: str) -> None:
        """Also end its sessions. Requires the lead role. Raises `MemeDeskError` for an unknown `name`."""
        principal.require_role(AccountRole.LEAD)
        self._repository.remove_account(name)


class Authenticator:
    """Maps a token to a `Principal`. Its callers have none yet, so it is not a service.

    Args:
        local_user_name: Who holds the launch token, as a lead, while there are no accounts. None for a
            server that other machines can reach, which always requires a login.
    """

    def __init__(self, workspace: Workspace, local_user_name: str | None) -> None:
        self._repository, self._local_user_name = AccountRepository(workspace), local_user_name
        self.launch_token = secrets.token_urlsafe()

    @property
    def is_shared(self) -> bool:
        return self._local_user_name is None

    @property
    def has_accounts(self) -> bool:
        return bool(self._repository.list_principals())

    @property
    def uses_launch_token(self) -> bool:
        return not (self.is_shared or self.has_accounts)

    def accepts_launch_token(self, token: str) -> bool:
        """Compare `token` in constant time. Always False if the server is shared or has accounts."""
        # Bytes, because compare_digest raises on a string that is not ASCII.
        return secrets.compare_digest(token.encode(), self.launch_token.encode()) and self.uses_launch_token

    def find_principal(self, token: str) -> Principal | None:
        """Query the database on every call, so that a change to an account applies immediately."""
        if self._local_user_name and self.accepts_launch_token(token):
            return Principal(self._local_user_name, AccountRole.LEAD)
        return self._repository.find_principal(token) if token else None

    def log_in(self, name: str, password: str) -> str | None:
        """Return a session token, or None if `name` or `password` is wrong."""
        return self._repository.log_in(name, password)

    def log_out(self, token: str) -> None:
        """End the session of `token`. An unknown token is ignored."""
        self._repository.log_out(token)
