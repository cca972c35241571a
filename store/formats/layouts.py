"""Export formats that are a directory with the images. To add one, add an entry to `LAYOUTS`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from memedesk.core.domain.enums import Verdict
from memedesk.core.domain.meme import ROLES
from memedesk.store.formats.label_studio import PROVENANCE_COLUMNS, build_labelling_config, build_task
from memedesk.store.formats.writers import Columns, Record, encode_json_line, write_json_lines, write_parquet


@dataclass(frozen=True)
class DatasetLayout:
    """The structure of an exported data set.

    Attributes:
        manifest_path: The manifest's path, relative to the output directory.
        build_row: Converts an export record and its image's file name to a manifest row.
        accepts_record: Truthy if the record has the labels that the layout requires. Other records
            are omitted and counted; no label is invented.
        required_fields: Names those labels in the export's summary.
    """

    manifest_path: str
    image_directory: str
    build_row: Callable[[Record, str], Record]
    write: Callable[[Iterable[Record], Columns, Path], None] = write_json_lines
    accepts_record: Callable[[Record], object] = lambda record: True
    required_fields: str = ""


def _select_provenance(record: Record) -> Record:
    return {column: record[column] for column in PROVENANCE_COLUMNS}


def _build_harmeme_row(record: Record, image_file: str) -> Record:
    labels = [record["intensity"] or record["label"], *filter(None, [record["target"]])]
    return {
        "id": record["id"],
        "image": image_file,
        "labels": labels,
        "text": record["text"] or "",
    } | _select_provenance(record)


def _build_hvvmemes_row(record: Record, image_file: str) -> Record:
    names_by_role = {
        role: [entity["name"] for entity in record["entities"] if entity["role"] == role] for role in ROLES
    }
    return (
        {"id": record["id"], "OCR": record["text"] or "", "image": image_file}
        | names_by_role
        | _select_provenance(record)
    )


def _build_hateful_memes_row(record: Record, image_file: str) -> Record:
    label = int(record["label"] == Verdict.HARMFUL)
    return {
        "id": record["id"],
        "img": f"img/{image_file}",
        "label": label,
        "text": record["text"] or "",
    } | _select_provenance(record)


def _write_imagefolder(rows: Iterable[Record], columns: Columns, output_path: Path) -> None:
    # The datasets library derives its `image` column from `file_name`.
    metadata_columns = {
        name: data_type for name, data_type in columns.items() if name not in ("image", "stored_image")
    }
    write_parquet(rows, {"file_name": pa.string()} | metadata_columns, output_path)


def _write_tasks(tasks: Iterable[Record], columns: Columns, output_path: Path) -> None:
    output_path.with_name("config.xml").write_text(build_labelling_config(), "utf-8")
    with output_path.open("wb") as file:
        file.write(b"[\n")
        file.writelines(b"," * bool(index) + encode_json_line(task) for index, task in enumerate(tasks))
        file.write(b"]\n")


LAYOUTS = {
    "harmeme": DatasetLayout(
        "train.jsonl",
        "images",
        _build_harmeme_row,
        accepts_record=lambda record: (
            record["intensity"] if record["label"] == Verdict.HARMFUL else record["label"]
        ),
        required_fields="a verdict or an intensity",
    ),
    "hvvmemes": DatasetLayout(
        "train.jsonl",
        "images",
        _build_hvvmemes_row,
        accepts_record=lambda record: record["entities"],
        required_fields="roles",
    ),
    "hateful-memes": DatasetLayout(
        "train.jsonl",
        "img",
        _build_hateful_memes_row,
        accepts_record=lambda record: record["label"],
        required_fields="a verdict",
    ),
    "imagefolder": DatasetLayout(
        "train/metadata.parquet",
        "train",
        lambda record, image_file: record | {"file_name": image_file},
        _write_imagefolder,
    ),
    "label-studio": DatasetLayout(
        "tasks.json",
        "images",
        lambda record, image_file: build_task(record, f"images/{image_file}"),
        _write_tasks,
    ),
}
