"""Constants and functions that the tests of `memedesk.store` share."""

import multiprocessing
import resource
import subprocess
from pathlib import Path

from helpers import MEMEDESK_EXECUTABLE, write_image, write_jsonl
from memedesk.core.domain.enums import Verdict
from memedesk.core.domain.meme import Labels
from memedesk.jobs.importing import import_paths
from memedesk.store.maintenance.integrity import count_analysis_states
from memedesk.store.reporting.export import export_records

FIXTURES_DIRECTORY = Path(__file__).parent / "fixtures"
HARMFUL, HARMLESS = Labels(Verdict.HARMFUL), Labels(Verdict.NOT_HARMFUL)
COLORS = ("red", "green", "blue")


def start_script(script, **variables):
    """Run `script`, with `variables` as its globals, in a new process that need not import the product."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["store_helpers"])
    process = context.Process(target=exec, args=(script, variables), daemon=True)
    process.start()
    return process


def wait_for_exit(process):
    process.join(60)
    return process.exitcode


def run_cli_with_limit(limit_type, limit, *arguments):
    return subprocess.run(
        [MEMEDESK_EXECUTABLE, *map(str, arguments)],
        preexec_fn=lambda: resource.setrlimit(limit_type, (limit, limit)),
        capture_output=True,
        text=True,
    )


def count_stored_memes(workspace):
    return sum(count_analysis_states(workspace).values())


def export_columns(workspace, *columns):
    return {row["id"]: tuple(row[name] for name in columns) for row in export_records(workspace)}


def import_colors(workspace, directory):
    rows = [
        {
            "id": color,
            "image": write_image(directory / f"{color}-file.png", color).name,
            "text": f"{color} secret",
        }
        for color in COLORS
    ]
    return import_paths(workspace, [write_jsonl(directory / "m.jsonl", rows)])


def find_text(text, *directories):
    """Use another process: closing a database file in this one would drop its locks."""
    return subprocess.run(["grep", "-rla", text, *directories], capture_output=True, text=True).stdout.split()


def list_image_directories(workspace, image_name):
    return [
        path.relative_to(workspace.directory).parts[0] for path in workspace.directory.rglob(f"{image_name}*")
    ]
