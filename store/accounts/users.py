"""Accounts and login sessions. Only hashes of passwords and session tokens are stored."""

import hashlib
import re
import secrets
import time

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError
from memedesk.core.domain.enums import AccountRole
from memedesk.core.domain.principal import Principal
from memedesk.core.errors import MemeDeskError
from memedesk.store.database.schema import accounts, logins
from memedesk.store.workspace import Workspace
from sqlalchemy import Connection, delete, exists, insert, select, update

MIN_PASSWORD_LENGTH, MAX_PASSWORD_LENGTH = 10, 1000
SESSION_TTL_SECONDS = 12 * 3600
_HASHER = PasswordHasher()


def _hash_password(password: str) -> str:
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise MemeDeskError(f"A password has {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH:,} characters.")
    return _HASHER.hash(password)


def _hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _check_account_exists(connection: Connection, name: str) -> None:
    if not connection.scalar(select(exists().where(accounts.c.name == name))):
        raise MemeDeskError(f"There is no account named {name!r}.")


class AccountRepository:
    """Its writes raise `MemeDeskError` for an invalid name or password, or an unknown account."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    def list_principals(self) -> list[Principal]:
        """Return one principal for each account, sorted by name."""
        with self.workspace.begin_read() as connection:
            rows = connection.execute(select(accounts.c.name, accounts.c.role).order_by(accounts.c.name))
            return [Principal(row.name, AccountRole(row.role)) for row in rows]

    def add_account(self, name: str, role: AccountRole, password: str) -> None:
        """Create an account. `name` must be unique, ignoring case."""
        if not re.fullmatch(r"\w[\w.@-]{0,63}", name):
            raise MemeDeskError("A name has up to 64 letters, digits and _ . @ -, and starts with no sign.")
        values = {"name": name, "role": role, "password_hash": _hash_password(password)}
        with self.workspace.begin_write() as connection:
            if name.casefold() in map(str.casefold, connection.scalars(select(accounts.c.name))):
                raise MemeDeskError(f"There is an account named {name!r} already.")
            connection.execute(insert(accounts), values)

    def set_role(self, name: str, role: AccountRole) -> None:
        """Raise `MemeDeskError` if there is no account `name`."""
        with self.workspace.begin_write() as connection:
            _check_account_exists(connection, name)
            connection.execute(update(accounts).where(accounts.c.name == name).values(role=role))

    def set_password(self, name: str, password: str) -> None:
        """Change the password, and end the account's sessions."""
        password_hash = _hash_password(password)
        with self.workspace.begin_write() as connection:
            _check_account_exists(connection, name)
            connection.execute(
                update(accounts).where(accounts.c.name == name).values(password_hash=password_hash)
            )
            connection.execute(delete(logins).where(logins.c.name == name))

    def remove_account(self, name: str) -> None:
        """Also end the account's sessions. Raise `MemeDeskError` if there is no account `name`."""
        with self.workspace.begin_write() as connection:
            _check_account_exists(connection, name)
            connection.execute(delete(logins).where(logins.c.name == name))
            connection.execute(delete(accounts).where(accounts.c.name == name))

    def log_in(self, name: str, password: str) -> str | None:
        """Return a session token for `find_principal`, or None if `name` or `password` is wrong."""
        with self.workspace.begin_read() as connection:
            password_hash = connection.scalar(select(accounts.c.password_hash).where(accounts.c.name == name))
        if password_hash is None:
            _HASHER.hash(password)  # The response time must not reveal whether `name` exists.
            return None
        try:
            _HASHER.verify(password_hash, password)
        except VerifyMismatchError:
            return None
        token = secrets.token_urlsafe()
        values = {
            "token_hash": _hash_token(token),
            "name": name,
            "expires_at": time.time() + SESSION_TTL_SECONDS,
        }
        with self.workspace.begin_write() as connection:
            connection.execute(delete(logins).where(logins.c.expires_at < time.time()))
            connection.execute(insert(logins), values)
        return token

    def log_out(self, token: str) -> None:
        """End the session of `token`. An unknown token is ignored."""
        with self.workspace.begin_write() as connection:
            connection.execute(delete(logins).where(logins.c.token_hash == _hash_token(token)))

    def find_principal(self, token: str) -> Principal | None:
        """Return the user of the session `token`, or None if it is unknown or expired."""
        query = select(accounts.c.name, accounts.c.role).join(logins)
        query = query.where(logins.c.token_hash == _hash_token(token), logins.c.expires_at > time.time())
        with self.workspace.begin_read() as connection:
            row = connection.execute(query).first()
        return Principal(row.name, AccountRole(row.role)) if row else None
