"""Traces the system calls of whole processes, so that connections from native code count too."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from fake_hub import REPOSITORY, FakeHub
from helpers import DEMO_DIRECTORY
from huggingface_hub import constants
from memedesk.core.captions import SMALL
from memedesk.core.runtime.hub import fetch_model
from memedesk.core.settings import SHIPPED_WEIGHTS

pytestmark = pytest.mark.models

IMAGE = DEMO_DIRECTORY / "05-goblins-town.webp"
# A network namespace without routes, which no packet can leave.
UNSHARE = ["unshare", "--map-root-user", "--net"]
STRACE = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg,sendmmsg"]
# onnxruntime also stays silent where it detects CI, which would hide a regression.
INHERITED_VARIABLE = re.compile("MEMEDESK_|PATH$|PYTHONPATH$|OMP_|LD_LIBRARY_PATH$")


@pytest.fixture
def run_python(tmp_path):
    """Runs a script with an empty home directory, the cached models and no opt-out variable."""

    def run(script, *prefix, **variables):
        inherited = {name: value for name, value in os.environ.items() if INHERITED_VARIABLE.match(name)}
        environment = inherited | {"HOME": str(tmp_path), "HF_HUB_CACHE": constants.HF_HUB_CACHE} | variables
        command = [*prefix, sys.executable, "-c", script]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)
        assert result.returncode == 0, result.stderr
        return result

    return run


@pytest.fixture
def trace_python(run_python, tmp_path):
    """Like `run_python`, and also returns each system call that addressed an IP socket."""
    if missing_tools := [tool for tool in ("unshare", "strace") if not shutil.which(tool)]:
        pytest.skip(f"Tracing connections needs {' and '.join(missing_tools)}.")
    if (check := subprocess.run([*UNSHARE, *STRACE, "true"], capture_output=True, text=True)).returncode:
        pytest.skip(f"Tracing in a network namespace is not permitted: {check.stderr}")

    def trace(script):
        log = tmp_path / "strace.log"
        result = run_python(script, *UNSHARE, *STRACE, "-o", str(log))
        return result, [line for line in log.read_text().splitlines() if "AF_INET" in line]

    return trace


def test_trace_detects_a_loopback_connection_from_a_thread(trace_python):
    _, (call,) = trace_python("""
import socket, threading
server = socket.create_server(("", 0))
port = server.getsockname()[1]
threading.Thread(target=socket.socket().connect_ex, args=[("127.0.0.1", port)]).start()
""")
    assert 'inet_addr("127.0.0.1")' in call


def test_analysis_with_ocr_opens_no_connection(trace_python, shared_cache, monkeypatch, tmp_path):
    monkeypatch.setenv("MEMEDESK_CACHE", str(shared_cache))
    configs = "".join(file.read_text("utf-8") for file in SHIPPED_WEIGHTS.glob("*/config.json"))
    for reference in {SMALL, *re.findall(r'[^"]+@[0-9a-f]{40}', configs)}:
        fetch_model(reference)
    result, calls = trace_python(f"""
import time
from memedesk.core import Analyzer, Meme
(prediction,) = Analyzer().predict([Meme({str(IMAGE)!r})])
print(prediction.text, prediction.captioner)
time.sleep(12)  # onnxruntime uploads on a timer.
""")
    assert re.search("GOBLINS.*SmolVLM", result.stdout, re.DOTALL)
    assert calls == []
    assert not [*tmp_path.rglob(".onnxruntime")]  # Its device id and its queue of events.


def test_ocr_queues_no_event_when_onnxruntime_was_imported_first(trace_python, tmp_path):
    result, _ = trace_python(f"""
import onnxruntime
from memedesk.core.media.ocr import OcrEngine
from PIL import Image
print(OcrEngine().extract_text(Image.open({str(IMAGE)!r}).convert("RGB")))
""")
    assert "GOBLINS" in result.stdout
    assert "ORT_DISABLE_TELEMETRY=1" in result.stderr
    payloads = []
    for queue in tmp_path.rglob("onnxruntime.db"):
        with closing(sqlite3.connect(queue)) as database:
            payloads += [payload for (payload,) in database.execute("SELECT payload FROM events")]
    # ProcessInfo is queued by the import itself.
    assert [payload for payload in payloads if b"ProcessInfo" not in payload] == []


def test_hub_sends_no_usage_data_when_imported_first(run_python, start_http_server, tmp_path):
    hub = FakeHub()
    script = f"""
import huggingface_hub.constants
from memedesk.core.runtime.hub import fetch_model
fetch_model({REPOSITORY!r})
"""
    endpoint = start_http_server(lambda request: hub.handle_request(request))
    run_python(script, HF_ENDPOINT=endpoint, HF_HUB_CACHE=str(tmp_path / "hub"))
    assert hub.requests
    assert all(REPOSITORY in request.path for request in hub.requests)
    assert not any("torch/" in request.headers["User-Agent"] for request in hub.requests)


def test_gradio_analytics_are_off_even_if_the_environment_enables_them(run_python):
    script = "import memedesk.core, gradio.analytics; print(gradio.analytics.analytics_enabled())"
    assert run_python(script, GRADIO_ANALYTICS_ENABLED="True").stdout == "False\n"
