"""Seconds and peak memory of `import` and `predict` on input at or past a limit. The last line is JSON.

Arguments select cases by name. `predict` loads the models only for the cases in SCORED_CASES.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from support.timing import MEMEDESK_EXECUTABLE, log_metrics, round_metrics, scale_count

MB = 2**20
ROW_COUNT, TASK_COUNT = scale_count(500_000), scale_count(50_000)
IMAGE_NAME = "meme.png"
InputWriter = Callable[[Path], object]


def write_text(path: Path, start: str, parts: Callable[[], Iterable[str]], end: str = "") -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(chain([start], parts(), [end]))


def repeat_text(start: str, part: str, size: int, end: str = "") -> InputWriter:
    """Return a writer of `start`, about `size` bytes of repeated `part`, and `end`."""
    return partial(
        write_text, start=start, parts=partial(repeat, part * (MB // len(part)), size // MB), end=end
    )


def write_images(directory: Path, suffix: str, count: int, side_length: int = 8000, **options: Any) -> None:
    import memedesk.core.media.images  # noqa: F401  # Registers HEIF.
    from PIL import Image

    directory.mkdir()
    first = directory / f"0.{suffix}"
    Image.new("RGB" if suffix == "jpg" else "RGBA", (side_length, side_length), (200, 40, 40, 128)).save(
        first, **options
    )
    for index in range(1, count):  # Trailing bytes give each file its own hash.
        first.with_stem(str(index)).write_bytes(first.read_bytes() + bytes(index))


def write_shared_parquet(path: Path, is_nested: bool = False) -> None:
    import pyarrow as pa
    from pyarrow.parquet import write_table

    column = pa.DictionaryArray.from_arrays([0] * 200, ["x" * 20 * MB])
    column = pa.ListArray.from_arrays([0, 200], column) if is_nested else column
    table = pa.table({"image": [IMAGE_NAME] * len(column), "text": column})
    write_table(table, path, compression="zstd", store_schema=False, dictionary_pagesize_limit=64 * MB)


def write_delta_parquet(path: Path) -> None:
    import pyarrow as pa
    from pyarrow.parquet import write_table

    table = pa.table({"text": pa.chunked_array([pa.array(["x" * 20 * MB])] * 200)})
    options = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY", "write_statistics": False}
    write_table(table, path, compression="zstd", data_page_size=1024 * MB, **options)


def write_long_list_parquet(path: Path) -> None:
    import numpy as np
    import pyarrow as pa
    from pyarrow.parquet import write_table

    column = pa.ListArray.from_arrays([0, 10**8], pa.array(np.zeros(10**8, np.int8)))
    write_table(pa.table({"image": [IMAGE_NAME], "values": column}), path, compression="zstd")


def write_workbook(path: Path, strings: str, row: str, row_count: int) -> None:
    """Replaces the shared strings and the rows of a workbook whose header is `image`, `text`."""
    from openpyxl import Workbook

    Workbook().save(template := path.with_stem("template"))
    namespace = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    header = "".join(f'<c t="inlineStr"><is><t>{name}</t></is></c>' for name in ("image", "text"))
    content_type = (
        '<Override PartName="/xl/sharedStrings.xml" ContentType="application/'
        'vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"/></Types>'
    )
    with ZipFile(template) as source, ZipFile(path, "w", ZIP_DEFLATED) as archive:
        parts = {name: source.read(name).decode() for name in source.namelist()}
        parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace("</Types>", content_type)
        parts["xl/sharedStrings.xml"] = f"<sst {namespace}>{strings}</sst>"
        parts["xl/worksheets/sheet1.xml"] = (
            f"<worksheet {namespace}><sheetData><row>{header}</row>{row * row_count}</sheetData></worksheet>"
        )
        for name, content in parts.items():
            archive.writestr(name, content)


def write_shared_workbook(path: Path, size: int, cell_count: int) -> None:
    cells = '<c t="s"><v>0</v></c>' * cell_count
    write_workbook(path, f"<si><t>{'x' * size}</t></si>", f"<row>{cells}</row>", 200)


def write_empty_strings_workbook(path: Path) -> None:
    write_workbook(path, "<si/>" * 12_000_000, "", 0)


def write_wide_csv(path: Path) -> None:
    path.write_text(",".join(["image", *(f"c{index}" for index in range(30_000)), "c29999"]) + "\n")


def write_valid_rows(path: Path, image_name: str = IMAGE_NAME) -> None:
    import pandas as pd

    ids = [f"meme {index}" for index in range(ROW_COUNT)]
    texts = [f"Snails 🐌 ate lettuce number {index} in the garden" for index in range(ROW_COUNT)]
    frame = pd.DataFrame({"id": ids, "image": image_name, "text": texts, "label": "harmful"})
    match path.suffix:
        case ".csv":
            frame.to_csv(path, index=False)
        case ".parquet":
            frame.to_parquet(path)
        case _:
            frame.to_json(path, orient="records", lines=path.suffix == ".jsonl", force_ascii=False)


def write_label_studio_export(path: Path) -> None:
    verdict = {"from_name": "harm", "to_name": "image", "type": "choices", "value": {"choices": ["harmful"]}}
    span = {"type": "labels", "value": {"start": 0, "end": 6, "text": "Snails", "labels": ["villain"]}}
    annotation = {"result": [verdict, span], "prediction": {"result": [verdict, span] * 3}}
    tasks = [
        {"data": {"image": IMAGE_NAME, "id": index, "text": "Snails"}, "annotations": [annotation] * 3}
        for index in range(TASK_COUNT)
    ]
    path.write_text(json.dumps(tasks))


CSV_START = f"image,text\n{IMAGE_NAME},"
REJECTED_CASES: dict[str, InputWriter] = {
    "dictionary.parquet": write_shared_parquet,
    "nested_dictionary.parquet": partial(write_shared_parquet, is_nested=True),
    "delta.parquet": write_delta_parquet,
    "long_list.parquet": write_long_list_parquet,
    "empty_objects.json": repeat_text("[", "{},", 180 * MB, "{}]"),
    "tiny_objects.json": repeat_text("[", '{"image":"a"},', 180 * MB, "{}]"),
    "refused_rows.json": repeat_text("[", "{},", 5 * MB, "{}]"),
    "missing_images.json": repeat_text("[", '{"image":"a"},', 20 * MB, "{}]"),
    "one_item.json": repeat_text("[[", "{},", 180 * MB, "{}]]"),
    "one_line.jsonl": repeat_text('{"text":"🐌","values":[', "{},", 180 * MB, "{}]}"),
    "refused_rows.jsonl": repeat_text("", "{}\n", 5 * MB),
    "one_cell.csv": repeat_text(CSV_START + "🐌", "x", 255 * MB),
    "multiline_cell.csv": repeat_text(CSV_START + '"🐌', "x" * 255 + "\n", 255 * MB, '"'),
    "unclosed_quotes.csv": repeat_text("image,text\n", 'x","\n', 9 * MB),
    "minus_signs.csv": partial(Path.write_text, data=f"image,label\n{IMAGE_NAME},[{'-' * 9000}1]\n"),
    "columns.csv": write_wide_csv,
    "large_string.xlsx": partial(write_shared_workbook, size=20 * MB, cell_count=2),
    "shared_string.xlsx": partial(write_shared_workbook, size=3 * MB, cell_count=100),
    "empty_strings.xlsx": write_empty_strings_workbook,
}
SCORED_CASES: dict[str, InputWriter] = {
    "small_webp": partial(write_images, suffix="webp", count=16, side_length=500),
    "webp": partial(write_images, suffix="webp", count=16, lossless=True, method=0),
}
IMPORTED_CASES: dict[str, InputWriter] = {
    "png": partial(write_images, suffix="png", count=16),
    "jpeg": partial(write_images, suffix="jpg", count=16, progressive=True),
    "tiff": partial(write_images, suffix="tiff", count=16, compression="tiff_adobe_deflate"),
    # Pillow decodes no AVIF frame above half of Image.MAX_IMAGE_PIXELS.
    "avif": partial(write_images, suffix="avif", count=16, side_length=6600, speed=10),
    "heic": partial(write_images, suffix="heic", count=16, enc_params={"preset": "ultrafast"}),
    **{f"valid_rows.{suffix}": write_valid_rows for suffix in ("csv", "jsonl", "json", "parquet")},
    "missing_images.csv": partial(write_valid_rows, image_name="missing.png"),
    "label_studio.json": write_label_studio_export,
}
CASES = REJECTED_CASES | SCORED_CASES | IMPORTED_CASES


def generate_input(path: Path) -> None:
    from PIL import Image

    Image.new("RGB", (64, 64)).save(path.with_name(IMAGE_NAME))
    CASES[path.name](path)


def measure_command(*arguments: str | Path) -> dict[str, Any]:
    with TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen([MEMEDESK_EXECUTABLE, *arguments], stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        output.seek(max(0, output.tell() - 1000))
        last_line = output.read().decode(errors="replace").strip().rpartition("\n")[2]
    peak_mb = usage.ru_maxrss // (MB if sys.platform == "darwin" else 1024)
    return {
        "seconds": seconds,
        "peak_mb": peak_mb,
        "exit_code": process.returncode,
        "output": last_line[:200],
    }


def measure_case(name: str) -> dict[str, Any]:
    with TemporaryDirectory() as directory:
        path, workspace = Path(directory, name), ("--workspace", Path(directory, "workspace"))
        # In another process: a command's peak memory is never reported below its parent's.
        with ProcessPoolExecutor(1) as executor:
            executor.submit(generate_input, path).result()
        commands = {"import": ["import", path]}
        if name not in IMPORTED_CASES:
            commands["predict"] = ["predict", path, "--out", Path(directory, "predictions.jsonl")]
        return {
            command: round_metrics(log_metrics(f"{name} {command}", measure_command(*arguments, *workspace)))
            for command, arguments in commands.items()
        }


if __name__ == "__main__":
    print(json.dumps({name: measure_case(name) for name in sys.argv[1:] or CASES}))
