"""Running the models in the caller's process. The methods load torch, so the web process never calls them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from memedesk.core.domain.enums import AccountRole
from memedesk.core.domain.principal import Principal
from memedesk.core.errors import MemeDeskError
from memedesk.core.knowledge.conceptnet import ConceptNet
from memedesk.core.progress import ProgressCallback
from memedesk.core.runtime.files import write_file_atomically
from memedesk.core.settings import Settings

if TYPE_CHECKING:
    from memedesk.core.analyzer import Analyzer

MAX_REPORTED_ROWS = 20


@dataclass(frozen=True)
class AnalysisCounts:
    done_count: int
    failed_count: int


class AnalysisService:
    def __init__(self, settings: Settings, on_progress: ProgressCallback) -> None:
        self._settings, self._on_progress = settings, on_progress

    def analyze_pending(self, principal: Principal) -> AnalysisCounts:
        """Analyse the pending, failed and outdated memes, and then group the duplicates."""
        principal.require_role(AccountRole.RESEARCHER)
        from memedesk.jobs.worker.batch_processor import BatchProcessor
        from memedesk.jobs.worker.duplicate_grouping import group_duplicates
        from memedesk.store.analysis.queue import AnalysisQueue
        from memedesk.store.versions.promotion import iterate_rescoring_stages
        from memedesk.store.workspace import Workspace

        workspace = Workspace(self._settings.workspace)
        queue = AnalysisQueue(workspace)
        queue.retry_failed()
        analyzer = self._load_analyzer()
        processor = BatchProcessor(analyzer, queue)
        stage_counts = [
            processor.drain_queue(self._on_progress)
            for _ in iterate_rescoring_stages(workspace, self._settings, analyzer.version)
        ]
        group_duplicates(workspace)
        return AnalysisCounts(*map(sum, zip(*stage_counts, strict=True)))

    def predict_to_file(
        self,
        principal: Principal,
        paths: Sequence[Path],
        image_directory: Path | None,
        output_path: Path,
        on_row_error: Callable[[str], None],
    ) -> AnalysisCounts:
        """Write one JSON line for each row of `paths` to `output_path`, and store nothing.

        Raises:
            MemeDeskError: No row has an image or a text. The models are not loaded in that case.
        """
        principal.require_role(AccountRole.RESEARCHER)
        from memedesk.store.formats.rows import ManifestRow, RejectedRow
        from memedesk.store.formats.sources import SourceReader
        from memedesk.store.formats.writers import encode_json_line

        with (
            SourceReader(image_directory) as reader,
            write_file_atomically(output_path) as draft_path,
            draft_path.open("wb") as file,
        ):
            rows = list(reader.read_paths(paths))
            if not any(isinstance(row, ManifestRow) and (row.path or row.text) for row in rows):
                causes = (
                    f"{row.location}: "
                    f"{row.cause if isinstance(row, RejectedRow) else row.missing_image_message}"
                    for row in rows[:MAX_REPORTED_ROWS]
                )
                raise MemeDeskError("\n".join(["There is nothing to score.", *causes]))
            from memedesk.jobs.prediction import predict_rows

            failed_count = 0
            for record in predict_rows(self._load_analyzer_with_names(), rows, self._on_progress):
                file.write(encode_json_line(record))
                if "error" in record:
                    failed_count += 1
                    on_row_error(record["error"])
        return AnalysisCounts(len(rows) - failed_count, failed_count)

    def install_conceptnet(self, principal: Principal) -> tuple[str, int]:
        """Download and index ConceptNet, and return the graph's name and number of concepts."""
        principal.require_role(AccountRole.RESEARCHER)
        conceptnet = ConceptNet(self._settings)
        conceptnet.install(self._on_progress)
        return conceptnet.name, len(conceptnet.load_graph().concepts)

    def _load_analyzer(self) -> Analyzer:
        from memedesk.core.analyzer import Analyzer

        ConceptNet(self._settings).install_or_warn(self._on_progress)
        return Analyzer(self._settings, self._on_progress)

    def _load_analyzer_with_names(self) -> Analyzer:
        """Use the workspace's entity names, without creating a workspace."""
        from memedesk.store.analysis.known_names import load_known_names
        from memedesk.store.database.engine import DATABASE_FILE_NAME
        from memedesk.store.workspace import Workspace

        analyzer = self._load_analyzer()
        if (self._settings.workspace / DATABASE_FILE_NAME).exists():
            analyzer.known = load_known_names(Workspace(self._settings.workspace))
        return analyzer
