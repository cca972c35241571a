"""The versions of a team's policy. Reviewers get the current one from `StatusService`."""

from collections.abc import Mapping
from typing import Any

from memedesk.core.domain.enums import AccountRole
from memedesk.core.domain.policy import Policy
from memedesk.core.domain.principal import Principal
from memedesk.store.review.policies import list_policies, load_policy, save_policy
from memedesk.store.workspace import Workspace


class PolicyService:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def list_versions(self, principal: Principal) -> list[tuple[int, str, str]]:
        """Return the number, author and time of each version, newest first."""
        principal.require_role(AccountRole.LEAD)
        return list_policies(self._workspace)

    def get_policy(self, principal: Principal, version: int | None) -> Policy:
        """Return the policy `version`, or else the newest."""
        principal.require_role(AccountRole.LEAD)
        return load_policy(self._workspace, version)

    def save_policy(self, principal: Principal, fields: Mapping[str, Any]) -> int:
        """Validate `fields` as a `Policy`, and return the number of the new version."""
        principal.require_role(AccountRole.LEAD)
        return save_policy(self._workspace, principal.name, **fields)
