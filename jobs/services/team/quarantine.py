"""Ending a quarantine. One starts as a decision, in `ReviewService`."""

from pathlib import Path

from memedesk.core.domain.enums import AccountRole
from memedesk.core.domain.principal import Principal
from memedesk.store.review.quarantine import QuarantineCase, list_cases, purge_case, release_case
from memedesk.store.workspace import Workspace


class QuarantineService:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def list_cases(self, principal: Principal) -> list[QuarantineCase]:
        """Return the open cases, oldest first. Requires the lead role."""
        principal.require_role(AccountRole.LEAD)
        return list_cases(self._workspace)

    def list_case_paths(self, principal: Principal, case_id: int) -> list[Path]:
        """Return the paths of a case's images on the server."""
        principal.require_role(AccountRole.LEAD)
        cases = [case for case in list_cases(self._workspace) if case.id == case_id]
        media = self._workspace.media
        return [media.get_quarantine_path(name) for case in cases for name in case.image_files]

    def release_case(self, principal: Principal, case_id: int) -> None:
        """Make the case's memes visible. Requires the lead role. Raises `MemeDeskError` if it is closed."""
        principal.require_role(AccountRole.LEAD)
        release_case(self._workspace, principal.name, case_id)

    def purge_case(self, principal: Principal, case_id: int) -> int:
        """Delete a case's images permanently, and return their number."""
        principal.require_role(AccountRole.LEAD)
        return purge_case(self._workspace, case_id)
