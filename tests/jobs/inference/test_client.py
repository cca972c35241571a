"""The client, channel, transport and server together, against a real child process with simple handlers."""

import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import build_fake_analysis
from memedesk.core.domain.enums import EntityRole, Verdict
from memedesk.core.errors import MemeDeskError, UnavailableError
from memedesk.explain import Change
from memedesk.jobs.inference.channel import RequestChannel
from memedesk.jobs.inference.client import InferenceClient
from memedesk.jobs.inference.errors import (
    ModelMismatchError,
    WorkerCrashedError,
    WorkerNotReadyError,
    WorkerTimeoutError,
)
from memedesk.jobs.inference.messages import ExplanationProgress, ExplanationRequest, PredictionContext
from memedesk.jobs.inference.transport import PipeTransport

IMAGE_FILE = "a" * 64 + ".png"
PREDICTION, _ = build_fake_analysis()
CONTEXT = PredictionContext.from_prediction(IMAGE_FILE, PREDICTION)


@contextmanager
def run_fake_worker(channel):
    parent_connection, child_connection = multiprocessing.Pipe()
    descriptor = child_connection.fileno()
    command = [sys.executable, Path(__file__).with_name("fake_worker.py"), str(descriptor)]
    with subprocess.Popen(command, pass_fds=[descriptor]) as process:
        child_connection.close()
        channel.connect(PipeTransport(parent_connection))
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def shared_worker():
    channel = RequestChannel()
    with run_fake_worker(channel) as process:
        yield SimpleNamespace(channel=channel, pid=process.pid)


@pytest.fixture
def channel(shared_worker):
    shared_worker.channel.timeout_seconds = 60
    InferenceClient(shared_worker.channel).embed_query("reset")
    return shared_worker.channel


@pytest.fixture
def client(channel):
    return InferenceClient(channel)


def test_embed_query_returns_exact_float32_values(client):
    encoder, embedding = client.embed_query("é\u2028🐌")
    assert (encoder, embedding.dtype) == ("é\u2028🐌", np.float32)
    assert np.array_equal(embedding, np.float32([0.1, 1 / 3, np.nan]), equal_nan=True)


def test_predict_roles_returns_typed_entities_in_order(client):
    entities = client.predict_roles(IMAGE_FILE, "text", "caption", ["hen", "fox"])
    assert [entity.name for entity in entities] == ["hen", "fox"]
    assert entities[0].role is EntityRole.HERO


def test_run_what_if_transmits_context_and_change(client):
    change = Change(text="new", swap=("a", "b"), masks=((0.0, 0.0, 0.5, 1.0),), dropped=("snail",))
    before, after = client.run_what_if(CONTEXT, change)
    assert (before, after.text, after.caption) == (None, repr(CONTEXT), repr(change))
    assert after.harm.label is Verdict.HARMFUL


def test_request_explanation_returns_progress_or_explanation(client):
    assert client.request_explanation(ExplanationRequest(CONTEXT, "snails")) == ExplanationProgress(1, 4)
    assert client.request_explanation(ExplanationRequest(CONTEXT)).links == [(0, "IsA", 0)]


def test_concurrent_requests_receive_matching_responses(client):
    queries = [f"{index} " * 20_000 for index in range(40)]
    with ThreadPoolExecutor(8) as executor:
        assert [encoder for encoder, _ in executor.map(client.embed_query, queries)] == queries


def test_slow_request_delays_neither_request_nor_wake_notification(client, channel):
    with ThreadPoolExecutor(1) as executor:
        slow_future = executor.submit(client.embed_query, "wait for wake")
        assert client.embed_query("wait until blocked")[0] == "wait until blocked"
        assert not slow_future.done()
        channel.send_wake_notification()
        assert slow_future.result(60)[0] == "wait for wake"


def test_late_response_is_discarded_after_timeout(client, channel):
    channel.timeout_seconds = 0.05
    with pytest.raises(WorkerTimeoutError, match=r"0\.05 seconds"):
        client.embed_query("wait for wake")
    channel.timeout_seconds = 60
    channel.send_wake_notification()
    assert [client.embed_query(text)[0] for text in ("wait until unblocked", "next")] == [
        "wait until unblocked",
        "next",
    ]


def test_timeout_applies_while_the_pipe_is_full(client, channel, shared_worker):
    channel.timeout_seconds = 0.05
    os.kill(shared_worker.pid, signal.SIGSTOP)
    try:
        with pytest.raises(WorkerTimeoutError):
            client.embed_query("x" * 2**21)
        channel.send_wake_notification()
    finally:
        os.kill(shared_worker.pid, signal.SIGCONT)


@pytest.mark.parametrize(
    ("raised_name", "expected_type"),
    [
        ("ModelMismatchError", ModelMismatchError),
        ("UnavailableError", UnavailableError),
        ("MemeDeskError", MemeDeskError),
        ("CustomError", MemeDeskError),
    ],
)
def test_handler_error_keeps_type_and_message(client, raised_name, expected_type):
    with pytest.raises(MemeDeskError) as raised:
        client.embed_query(f"raise {raised_name}")
    assert (raised.type, str(raised.value)) == (expected_type, "the cause")


def test_unexpected_handler_error_is_not_disclosed(client):
    with pytest.raises(MemeDeskError, match=r"^The worker could not answer\. See the terminal"):
        client.embed_query("raise KeyError")


@pytest.mark.parametrize(
    ("send_request", "expected_message"),
    [
        (lambda client: client.predict_roles("images/a.png", "", "", ["hen"]), "image_file"),
        (lambda client: client.run_what_if(replace(CONTEXT, image_file="../a.png"), Change()), "image_file"),
        (lambda client: client.run_what_if(CONTEXT, Change(masks=((0, 0, 2, 2),))), "masks"),
        (lambda client: client.embed_query("\ud800"), "(?i)unicode"),
    ],
    ids=["path", "path in context", "mask out of range", "lone surrogate"],
)
def test_invalid_request_is_rejected_in_the_client(client, send_request, expected_message):
    with pytest.raises(MemeDeskError, match=expected_message):
        send_request(client)
    assert client.embed_query("next")[0] == "next"


def test_request_without_worker_raises_not_ready():
    channel = RequestChannel()
    channel.send_wake_notification()
    with pytest.raises(WorkerNotReadyError):
        InferenceClient(channel).embed_query("text")


def test_crash_fails_pending_requests_and_channel_reconnects():
    client = InferenceClient(channel := RequestChannel(timeout_seconds=60))
    with ThreadPoolExecutor(1) as executor, run_fake_worker(channel) as process:
        pending_future = executor.submit(client.embed_query, "wait for wake")
        client.embed_query("wait until blocked")
        process.kill()
        assert isinstance(pending_future.exception(30), WorkerCrashedError)
    with pytest.raises(WorkerNotReadyError):
        client.embed_query("text")
    with run_fake_worker(channel):
        assert client.embed_query("unload")[0] == "unload"
        with pytest.raises(WorkerNotReadyError):
            client.embed_query("text")
