"""Importing and exporting memes. Each method imports its own code, so that a command loads no other's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from memedesk.core.domain.enums import AccountRole
from memedesk.core.domain.principal import Principal
from memedesk.core.progress import ProgressCallback
from memedesk.store.workspace import Workspace

if TYPE_CHECKING:
    from memedesk.store.memes.importer import ImportReport
    from memedesk.store.reporting.export import ExportScope


@dataclass(frozen=True)
class ExportReport:
    summary: str
    written_count: int
    image_errors: list[str]  # for each omitted meme, its id and the cause


def get_export_file_name(stem: str, export_format: str) -> str:
    """Return a name under which `export_memes` writes a single file: a zip, if the format has images."""
    from memedesk.store.formats.layouts import LAYOUTS

    return f"{stem}-{export_format}.zip" if export_format in LAYOUTS else f"{stem}.{export_format}"


class ImportExportService:
    def __init__(self, workspace: Workspace, wake_worker: Callable[[], None] = lambda: None) -> None:
        self._workspace, self._wake_worker = workspace, wake_worker

    def import_paths(
        self,
        principal: Principal,
        paths: Sequence[Path],
        image_directory: Path | None,
        on_progress: ProgressCallback,
    ) -> ImportReport:
        """Import images, directories, archives and manifests from the server's file system."""
        principal.require_role(AccountRole.RESEARCHER)
        from memedesk.jobs.importing import import_paths

        return import_paths(self._workspace, paths, image_directory, on_progress)

    def import_upload(self, principal: Principal, uploaded_files: Sequence[Path]) -> ImportReport:
        """Import files at the front of the queue, and delete them even if the import fails."""
        principal.require_role(AccountRole.RESEARCHER)
        from memedesk.jobs.importing import import_upload

        try:
            return import_upload(self._workspace, uploaded_files)
        finally:
            for path in uploaded_files:
                path.unlink(missing_ok=True)
            self._wake_worker()

    def import_demo(self, principal: Principal) -> ImportReport:
        """Import the bundled memes into the demo queue, with priority. Requires the researcher role."""
        principal.require_role(AccountRole.RESEARCHER)
        from memedesk.jobs.importing import import_demo

        return import_demo(self._workspace)

    def list_batches(self, principal: Principal) -> list[tuple[int, str, str]]:
        """Return the id, name and time of each import, newest first."""
        principal.require_role(AccountRole.RESEARCHER)
        from memedesk.store.reporting.export import list_batches

        return list_batches(self._workspace)

    def export_memes(
        self, principal: Principal, export_format: str, scope: ExportScope, output_path: Path
    ) -> ExportReport:
        """Write the export atomically. It is complete: blind mode and second review remove nothing."""
        principal.require_role(AccountRole.RESEARCHER)
        from memedesk.jobs.exporting import Exporter

        exporter = Exporter(self._workspace, export_format, scope)
        exporter.write(output_path)
        return ExportReport(exporter.summary, exporter.written_count, exporter.image_errors)
