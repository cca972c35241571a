"""Label Studio Community as a baseline: in an environment of its own, on loopback, with analytics off."""

import json
import os
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
from memedesk.core.domain.enums import EntityRole
from memedesk.core.domain.meme import ROLES, VERDICTS
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed
from uv import find_uv_bin

from support.synthetic_data import ENTITY_NAMES, IMAGE_DIRECTORY, SYNTHETIC_NAME, ensure_images, generate_rows
from support.timing import CACHE_DIRECTORY

VERSION = "1.23.2"
PYTHON_VERSIONS = ">=3.11,<3.14"  # This release does not start on 3.14.
VENV_DIRECTORY = CACHE_DIRECTORY / f"label-studio-{VERSION}"
ACCOUNT = {"email": "reviewer@example.org", "password": "only on loopback"}
ENVIRONMENT_VARIABLES = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "LOCAL_FILES_SERVING_ENABLED": "true",
    "LOCAL_FILES_DOCUMENT_ROOT": str(IMAGE_DIRECTORY.parent),
}
CHOICE_TAGS = "".join(f'<Choice value="{verdict}"/>' for verdict in VERDICTS)
LABELLING_CONFIG = f"""<View>
<Image name="image" value="$image" maxHeight="480px"/>
<Choices name="harm" toName="image">{CHOICE_TAGS}</Choices>
<Labels name="role" toName="text">{"".join(f'<Label value="{role}"/>' for role in ROLES)}</Labels>
<Text name="text" value="$text"/>
</View>"""


def install_label_studio() -> Path:
    """Return the path of its executable, installing it on first use."""
    if not (command := VENV_DIRECTORY / "bin" / "label-studio").exists():
        for arguments in (
            ["venv", "--clear", "--no-project", "--python", PYTHON_VERSIONS, VENV_DIRECTORY],
            ["pip", "install", "--quiet", "--python", VENV_DIRECTORY, f"label-studio=={VERSION}"],
        ):
            subprocess.run([find_uv_bin(), *arguments], check=True)
    return command


def serialize_tasks(task_count: int) -> bytes:
    """Return as JSON the rows that MemeDesk imports, each with a predicted verdict and roles."""

    def build_task(row: dict[str, Any]) -> dict[str, Any]:
        harm = {"from_name": "harm", "to_name": "image", "type": "choices"}
        role = {"from_name": "role", "to_name": "text", "type": "labels"}
        result = [harm | {"value": {"choices": [VERDICTS[row["label"]]]}}]
        for word in row["text"].split()[: len(ENTITY_NAMES)]:
            start = row["text"].index(word)
            span = {"start": start, "end": start + len(word), "labels": [EntityRole.OTHER]}
            result.append(role | {"value": span})
        data = {"image": f"/data/local-files/?d={IMAGE_DIRECTORY.name}/{row['image']}", "text": row["text"]}
        return {"data": data, "predictions": [{"model_version": SYNTHETIC_NAME, "result": result}]}

    return json.dumps([*map(build_task, generate_rows(task_count))]).encode()


class LabelStudioClient:
    """A logged-in client of a server that has one project."""

    def __init__(self, url: str, process: subprocess.Popen[bytes]) -> None:
        self.url, self.process = url, process
        self.client = httpx.Client(base_url=url, timeout=3600, trust_env=False)
        self._log_in()

    @retry(retry=retry_if_exception_type(httpx.ConnectError), wait=wait_fixed(1), stop=stop_after_delay(600))
    def _log_in(self) -> None:
        if self.process.poll() is not None:
            raise RuntimeError("Label Studio exited. See server.log in its data directory.")
        token = self.client.get("/user/login/").cookies["csrftoken"]
        self.client.post("/user/login/", data=ACCOUNT | {"csrfmiddlewaretoken": token})

    def _send_request(self, method: str, path: str, **options: Any) -> httpx.Response:
        return self.client.request(method, f"/api/{path}", **options).raise_for_status()

    def create_project(self) -> None:
        ensure_images()  # Label Studio rejects a storage whose directory is absent.
        project = {"title": "Memes", "label_config": LABELLING_CONFIG, "model_version": SYNTHETIC_NAME}
        self._send_request("POST", "projects/", json=project | {"show_collab_predictions": True})
        self._send_request("POST", "storages/localfiles/", json={"project": 1, "path": str(IMAGE_DIRECTORY)})

    def import_tasks(self, tasks_json: bytes) -> int:
        headers = {"Content-Type": "application/json"}
        response = self._send_request("POST", "projects/1/import", content=tasks_json, headers=headers)
        return response.json()["task_count"]

    def export_tasks(self) -> bytes:
        options = {"exportType": "JSON", "download_all_tasks": "true"}
        return self._send_request("GET", "projects/1/export", params=options).content

    def count_matching_tasks(self, word: str, page_size: int) -> int:
        text_filter = {
            "filter": "filter:tasks:data.text",
            "operator": "contains",
            "type": "String",
            "value": word,
        }
        query = json.dumps({"filters": {"conjunction": "and", "items": [text_filter]}})
        options = {"project": 1, "page": 1, "page_size": page_size, "query": query}
        return self._send_request("GET", "tasks/", params=options).json()["total"]


@contextmanager
def run_label_studio(data_directory: Path) -> Iterator[LabelStudioClient]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    data_directory.mkdir(parents=True, exist_ok=True)
    command = [
        install_label_studio(),
        "start",
        "--no-browser",
        "--internal-host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    command += ["--data-dir", data_directory]
    command += ["--username", ACCOUNT["email"], "--password", ACCOUNT["password"]]
    environment = (
        os.environ
        | ENVIRONMENT_VARIABLES
        | {"LABEL_STUDIO_BASE_DATA_DIR": str(data_directory), "PYTHONPATH": ""}
    )
    with (
        (data_directory / "server.log").open("wb") as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as server,
    ):
        try:
            yield LabelStudioClient(f"http://127.0.0.1:{port}", server)
        finally:
            server.terminate()


def get_cached_data_directory(task_count: int) -> Path:
    """Return a data directory to copy, creating it on first use. Its migrations alone take a minute."""
    if not (directory := CACHE_DIRECTORY / f"label-studio-{VERSION}-data-{task_count}").exists():
        shutil.rmtree(staging_directory := directory.with_name(f"{directory.name}-draft"), ignore_errors=True)
        if task_count:
            shutil.copytree(get_cached_data_directory(0), staging_directory)
        with run_label_studio(staging_directory) as server:
            if task_count:
                server.import_tasks(serialize_tasks(task_count))
            else:
                server.create_project()
        staging_directory.rename(directory)
    return directory
