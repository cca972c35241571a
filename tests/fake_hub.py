"""The part of the Hugging Face Hub's HTTP API that `snapshot_download` uses."""

import hashlib
import json
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from huggingface_hub import constants

REPOSITORY = "owner/model"
FIRST_COMMIT, SECOND_COMMIT = "a" * 40, "b" * 40
MODEL_FILES = {"config.json": b"{}", "tokenizer.json": b"{}", "model.safetensors": b"first"}


def use_hub_endpoint(monkeypatch, endpoint, cache_directory):
    """As HF_ENDPOINT and HF_HUB_CACHE would, had they been set before the import."""
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    url_template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url_template)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache_directory))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setenv("HF_TOKEN", "test-token")


@dataclass
class FakeHub:
    """Serves `REPOSITORY`. The last entry of `commits` is its main branch."""

    commits: dict = field(default_factory=lambda: {FIRST_COMMIT: MODEL_FILES})
    requests: list = field(default_factory=list)

    def handle_request(self, request):
        self.requests.append(request)
        path, commit = urlsplit(request.path).path, [*self.commits][-1]
        if path.startswith(f"/api/models/{REPOSITORY}/tree/"):
            files = self.commits[path.rpartition("/")[2]]
            tree = [{"type": "file", "path": name, "size": len(files[name]), "oid": "0"} for name in files]
            body = json.dumps(tree).encode()
        elif path.startswith(f"/api/models/{REPOSITORY}"):
            body = json.dumps({"id": REPOSITORY, "sha": commit}).encode()
        elif path.startswith(f"/{REPOSITORY}/resolve/"):
            commit, name = path.split("/", 5)[4:]
            body = self.commits[commit][name]
        else:
            return request.send_error(404)
        request.send_response(200)
        request.send_header("X-Repo-Commit", commit)
        request.send_header("ETag", hashlib.sha1(body).hexdigest())
        request.send_header("Content-Length", str(len(body)))
        request.end_headers()
        if request.command != "HEAD":
            request.wfile.write(body)
