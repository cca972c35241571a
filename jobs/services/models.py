"""Model versions: listing, comparing, promoting and exporting them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memedesk.core.domain.enums import AccountRole
from memedesk.core.domain.principal import Principal
from memedesk.core.errors import MemeDeskError
from memedesk.core.settings import Settings
from memedesk.core.weights.versions import Promotion, read_promotions
from memedesk.jobs.services.visibility import load_visibility
from memedesk.store.versions import promotion, registry, transfer
from memedesk.store.versions.holdout import count_labelled_memes
from memedesk.store.versions.registry import Version
from memedesk.store.workspace import Workspace

if TYPE_CHECKING:
    from memedesk.training.retraining.comparison import Comparison


@dataclass(frozen=True)
class ModelOverview:
    active_version_id: str | None
    error: str | None  # why the active weights cannot be read
    versions: list[Version]  # newest first
    promotions: list[Promotion]
    is_pinned: bool  # the `weights` setting overrides promotions
    labelled_count: int


class ModelService:
    """A version's `name` is its id, or a unique prefix of it."""

    def __init__(
        self, workspace: Workspace, settings: Settings, wake_worker: Callable[[], None] = lambda: None
    ) -> None:
        self._workspace, self._settings, self._wake_worker = workspace, settings, wake_worker

    def register_active_version(self, principal: Principal) -> Version:
        """Return the active version, and add it to the list if it is new."""
        principal.require_role(AccountRole.RESEARCHER)
        return promotion.get_active_version(self._workspace, self._settings)

    def list_versions(self, principal: Principal) -> list[Version]:
        """Return the versions, newest first."""
        principal.require_role(AccountRole.RESEARCHER)
        return [*registry.list_versions(self._workspace).values()]

    def refresh_overview(self, principal: Principal) -> ModelOverview:
        """Register the active version, and return the state of all versions."""
        principal.require_role(AccountRole.RESEARCHER)
        active_version_id = error_message = None
        try:
            active_version_id = promotion.get_active_version(self._workspace, self._settings).id
        except MemeDeskError as error:  # A rollback may fix it, so the list is still needed.
            error_message = str(error)
        return ModelOverview(
            active_version_id=active_version_id,
            error=error_message,
            versions=[*registry.list_versions(self._workspace).values()],
            promotions=read_promotions(self._workspace.directory),
            is_pinned=self._settings.weights_are_pinned,
            labelled_count=count_labelled_memes(self._workspace),
        )

    def get_version(self, principal: Principal, name: str) -> Version:
        """Requires the researcher role. Raises `MemeDeskError` unless `name` matches one version."""
        principal.require_role(AccountRole.RESEARCHER)
        return registry.load_version(self._workspace, name)

    def list_version_labels(self, principal: Principal, name: str) -> list[dict[str, Any]]:
        """Return each meme's split and final label as of the version's creation."""
        principal.require_role(AccountRole.RESEARCHER)
        return registry.labels_of(self._workspace, name)

    def compare_versions(self, principal: Principal, before: str, after: str) -> Comparison | None:
        """Compare two versions on the hold-out. Returns None if one of them must score it first."""
        principal.require_role(AccountRole.RESEARCHER)
        from memedesk.training.retraining.comparison import (
            UnscoredHoldoutError,  # loads pandas
            compare,  # loads pandas
        )

        try:
            return compare(self._workspace, before, after, load_visibility(self._workspace, principal))
        except UnscoredHoldoutError:
            return None

    def promote_version(self, principal: Principal, name: str) -> Version:
        """Activate the version, and notify the worker. Requires the researcher role.

        Raises:
            MemeDeskError: The version is unknown, active or corrupt, or the `weights` setting is set.
        """
        principal.require_role(AccountRole.RESEARCHER)
        version = promotion.promote_version(self._workspace, self._settings, principal.name, name)
        self._wake_worker()
        return version

    def roll_back_promotion(self, principal: Principal) -> Version:
        """Undo the last promotion, and return the version that is active again."""
        principal.require_role(AccountRole.RESEARCHER)
        version = promotion.roll_back_promotion(self._workspace, self._settings)
        self._wake_worker()
        return version

    def export_version(self, principal: Principal, name: str, output_path: Path) -> Version:
        """Write a version to `output_path`, a new directory or .zip file."""
        principal.require_role(AccountRole.RESEARCHER)
        return transfer.export_version(self._workspace, name, output_path)
