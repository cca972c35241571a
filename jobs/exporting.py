"""Writes exports atomically."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from memedesk.core.errors import MemeDeskError
from memedesk.core.runtime.files import write_directory_atomically, write_file_atomically
from memedesk.store.formats.layouts import LAYOUTS, DatasetLayout
from memedesk.store.formats.writers import TABLE_WRITERS
from memedesk.store.maintenance.integrity import format_name_list
from memedesk.store.media import build_image_name
from memedesk.store.memes.image_aliases import add_aliases
from memedesk.store.reporting.export import ExportScope, Record, export_records
from memedesk.store.workspace import Workspace


class Exporter:
    """One export, and its counts once `write` has run.

    Attributes:
        written: The number of records written.
        omitted_count: The number of memes that lack the labels that the layout requires.
        image_errors: The id and the cause for each meme whose image could not be read.

    Raises:
        MemeDeskError: `export_format` is unknown, or cannot hold the decision history.
    """

    def __init__(self, workspace: Workspace, export_format: str, scope: ExportScope) -> None:
        if export_format not in TABLE_WRITERS | LAYOUTS:
            raise MemeDeskError(f"Choose a --format: {', '.join(TABLE_WRITERS | LAYOUTS)}.")
        if scope.selection == "history" and export_format not in TABLE_WRITERS:
            raise MemeDeskError(f"The history is written as {', '.join(TABLE_WRITERS)}.")
        self.workspace, self.export_format, self.scope = workspace, export_format, scope
        self.written_count = self.omitted_count = 0
        self.image_errors: list[str] = []

    def write(self, output_path: Path) -> None:
        """Write the export to `output_path`: a file, or a directory or zip for a data set layout."""
        records = export_records(self.workspace, self.scope)
        if layout := LAYOUTS.get(self.export_format):
            with write_directory_atomically(output_path) as temporary_path:
                (temporary_path / layout.image_directory).mkdir()
                rows = self._export_images(records, layout, temporary_path / layout.image_directory)
                layout.write(
                    self._count_records(rows), self.scope.columns, temporary_path / layout.manifest_path
                )
        else:
            with write_file_atomically(output_path) as temporary_path:
                TABLE_WRITERS[self.export_format](
                    self._count_records(records), self.scope.columns, temporary_path
                )

    def _count_records(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            self.written_count += 1
            yield record

    def _export_images(
        self, records: Iterable[Record], layout: DatasetLayout, image_directory: Path
    ) -> Iterator[Record]:
        file_names: dict[str, str] = {}
        aliases: list[tuple[str, str]] = []
        for record in records:
            if not layout.accepts_record(record):
                self.omitted_count += 1
                continue
            image_name = Path(record["stored_image"]).name
            if image_name not in file_names:
                try:
                    data, image_format = self.workspace.media.read_for_export(image_name)
                except MemeDeskError as error:
                    self.image_errors.append(f"{record['id']} ({error})")
                    continue
                is_converted = not image_name.endswith(image_format)
                file_names[image_name] = f"{image_name}.jpg" if is_converted else image_name
                (image_directory / file_names[image_name]).write_bytes(data)
                if (alias := build_image_name(data, image_format)) != image_name:
                    aliases.append((alias, image_name))
            yield layout.build_row(record, file_names[image_name])
        add_aliases(self.workspace, aliases)

    @property
    def summary(self) -> str:
        """The result of `write`, as a message for the user."""
        row_kind = "Decisions" if self.scope.selection == "history" else "Memes"
        summary = f"{row_kind} written: {self.written_count:,}."
        if self.image_errors:
            summary += (
                f" Left out for their images: {format_name_list(self.image_errors)}. Unless an image was"
                " quarantined or purged during the export, import it again to repair it."
            )
        if self.omitted_count:
            required_fields = LAYOUTS[self.export_format].required_fields
            summary += f" Left out for want of {required_fields}: {self.omitted_count:,}."
        elif not (self.written_count or self.image_errors) and self.scope.selection == "final":
            summary += " None has a decided or imported label; export all memes to get their predictions."
        return summary
