"""Backups, purges and diagnostics."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from memedesk.core.domain.enums import AccountRole
from memedesk.core.domain.principal import Principal
from memedesk.core.settings import Settings
from memedesk.store.maintenance.backup import create_backup
from memedesk.store.maintenance.purge import find_image_to_purge, purge_images
from memedesk.store.workspace import Workspace

if TYPE_CHECKING:
    from memedesk.jobs.diagnostics import DiagnosticResult


class MaintenanceService:
    """It opens the workspace lazily, since diagnostics must run even if that fails."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def create_backup(self, principal: Principal, output_path: Path) -> list[str]:
        """Copy the workspace to a new directory or .zip file, and return the names of missing images."""
        principal.require_role(AccountRole.LEAD)
        return create_backup(self._workspace, output_path)

    def find_image_to_purge(self, principal: Principal, meme_name: str) -> tuple[str, int]:
        """Return the image name for a meme's id or file name, and the number of memes with that image."""
        principal.require_role(AccountRole.LEAD)
        return find_image_to_purge(self._workspace, meme_name)

    def purge_image(self, principal: Principal, image_name: str) -> None:
        """Delete an image and its derived data permanently."""
        principal.require_role(AccountRole.LEAD)
        purge_images(self._workspace, image_name)

    def run_diagnostics(self, principal: Principal) -> list[DiagnosticResult]:
        """Check the device, the models, ConceptNet and the workspace. This loads torch."""
        principal.require_role(AccountRole.LEAD)
        from memedesk.jobs.diagnostics import run_diagnostics

        return list(run_diagnostics(self._settings))

    @cached_property
    def _workspace(self) -> Workspace:
        return Workspace.existing(self._settings.workspace)
