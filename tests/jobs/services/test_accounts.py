import pytest
from command_runner import invoke_command
from memedesk.core import MemeDeskError
from memedesk.core.domain.principal import Principal
from memedesk.jobs.services.team.accounts import AccountService, Authenticator
from memedesk.store.database.engine import DATABASE_FILE_NAME

PASSWORD = "a long password"
OWNER = Principal("owner", "lead")


@pytest.fixture
def authenticator(workspace):
    return Authenticator(workspace, "owner")


@pytest.fixture
def token(workspace, authenticator):
    """A session of the lead `first`, whose account was added from the command line."""
    arguments = "users", "add", "first", "--role", "lead", "--workspace", workspace.directory
    invoke_command(*arguments, stdin=f"{PASSWORD}\n")
    return authenticator.log_in("first", PASSWORD)


def test_the_launch_token_identifies_a_lead_while_there_are_no_accounts(authenticator):
    assert authenticator.find_principal(authenticator.launch_token) == OWNER
    assert authenticator.find_principal("") is None


def test_a_shared_server_rejects_the_launch_token(workspace):
    authenticator = Authenticator(workspace, None)
    assert [*map(authenticator.find_principal, ("", authenticator.launch_token))] == [None, None]


def test_the_first_account_invalidates_the_launch_token(authenticator, token):
    assert authenticator.find_principal(authenticator.launch_token) is None
    assert authenticator.find_principal(token) == Principal("first", "lead")


def test_passwords_and_tokens_are_stored_only_as_hashes(workspace, token):
    data = b"".join(path.read_bytes() for path in workspace.directory.glob(f"{DATABASE_FILE_NAME}*"))
    assert (b"$argon2id$" in data, PASSWORD.encode() in data, token.encode() in data) == (True, False, False)


def test_a_duplicate_name_an_invalid_name_and_a_short_password_are_rejected(workspace, token):
    for name, password in (("First", PASSWORD), ("=sum", PASSWORD), ("second", "short")):
        with pytest.raises(MemeDeskError):
            AccountService(workspace).add_account(OWNER, name, "lead", password)


def test_a_new_role_applies_to_an_existing_session(workspace, authenticator, token):
    AccountService(workspace).set_role(OWNER, "first", "moderator")
    assert authenticator.find_principal(token).role == "moderator"


def test_a_new_password_ends_the_sessions(workspace, authenticator, token):
    AccountService(workspace).set_password(OWNER, "first", "another long one")
    assert (authenticator.find_principal(token), authenticator.log_in("first", PASSWORD)) == (None, None)
    assert authenticator.log_in("first", "another long one")


def test_removing_an_account_ends_its_sessions(workspace, authenticator, token):
    AccountService(workspace).remove_account(OWNER, "first")
    assert authenticator.find_principal(token) is None
