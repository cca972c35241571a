"""A team's throughput and agreement."""

from dataclasses import dataclass

from memedesk.core.domain.enums import AccountRole
from memedesk.core.domain.principal import Principal
from memedesk.store.reporting.team_metrics import Agreement, Throughput, compute_agreement, compute_throughput
from memedesk.store.workspace import Workspace


@dataclass(frozen=True)
class TeamMetrics:
    throughput: list[Throughput]
    agreement: list[Agreement]


class TeamMetricsService:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def compute_metrics(self, principal: Principal, day_count: int, is_demo: bool) -> TeamMetrics:
        """Measure the last `day_count` days, or all time for 0."""
        principal.require_role(AccountRole.RESEARCHER)
        return TeamMetrics(
            compute_throughput(self._workspace, day_count, is_demo),
            compute_agreement(self._workspace, day_count, is_demo),
        )
