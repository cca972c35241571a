"""`memedesk users`: the accounts of a team."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from memedesk.core.domain.enums import AccountRole
from memedesk.core.domain.principal import Principal
from memedesk.ui.cli.options import WorkspaceOption, load_context, open_workspace
from typer import Argument, Option

if TYPE_CHECKING:
    from memedesk.jobs.services.team.accounts import AccountService

app = typer.Typer(
    help="Manage accounts. Once there is one, everyone logs in.", no_args_is_help=True, rich_markup_mode=None
)
NameArgument = Annotated[str, Argument(help="The login name, which is recorded with each decision.")]
ROLE_HELP = "The account's permissions. Each role includes those before it."


def _load_service(
    workspace_directory: Path | None, may_create: bool = False
) -> tuple[AccountService, Principal]:
    from memedesk.jobs.services.team.accounts import AccountService

    settings, owner = load_context(workspace_directory)
    return AccountService(open_workspace(settings, may_create)), owner


def _read_password() -> str:
    """It is never an argument, which every user of the machine could read."""
    if sys.stdin.isatty():
        return typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    return sys.stdin.readline().rstrip("\r\n")


@app.command("add")
def add_account(
    name: NameArgument,
    role: Annotated[AccountRole, Option(help=ROLE_HELP)] = AccountRole.MODERATOR,
    workspace_directory: WorkspaceOption = None,
) -> None:
    """Add an account. The password is prompted for, or read from standard input."""
    service, owner = _load_service(workspace_directory, may_create=True)
    service.add_account(owner, name, role, _read_password())
    print(f"Added {name} as {role}.")
    if not service.has_lead(owner):
        print("There is no lead yet, so nobody can adjudicate or set the guidelines.")


@app.command("list")
def list_accounts(workspace_directory: WorkspaceOption = None) -> None:
    """List the accounts and their roles."""
    service, owner = _load_service(workspace_directory)
    for account in service.list_accounts(owner):
        print(f"{account.name}\t{account.role}")


@app.command("role")
def set_role(
    name: NameArgument,
    role: Annotated[AccountRole, Argument(help=ROLE_HELP)],
    workspace_directory: WorkspaceOption = None,
) -> None:
    """Change an account's role. It applies immediately."""
    service, owner = _load_service(workspace_directory)
    service.set_role(owner, name, role)
    print(f"{name} is now a {role}.")


@app.command("password")
def set_password(name: NameArgument, workspace_directory: WorkspaceOption = None) -> None:
    """Set a new password, and end all of the account's sessions."""
    service, owner = _load_service(workspace_directory)
    service.set_password(owner, name, _read_password())
    print(f"{name} has a new password.")


@app.command("remove")
def remove_account(name: NameArgument, workspace_directory: WorkspaceOption = None) -> None:
    """Remove an account. Its decisions stay."""
    service, owner = _load_service(workspace_directory)
    service.remove_account(owner, name)
    print(f"Removed {name}.")
