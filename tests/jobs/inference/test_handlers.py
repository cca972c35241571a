"""The handlers on tiny models, behind a real client and server."""

import socket
import threading
import time
from dataclasses import replace
from multiprocessing.connection import Connection
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import DEMO_DIRECTORY
from memedesk.core import Meme, MemeDeskError, Settings
from memedesk.explain import Change
from memedesk.jobs.inference.channel import RequestChannel
from memedesk.jobs.inference.client import InferenceClient
from memedesk.jobs.inference.errors import ModelMismatchError
from memedesk.jobs.inference.messages import ExplanationProgress, ExplanationRequest, PredictionContext
from memedesk.jobs.inference.server import InferenceServer
from memedesk.jobs.inference.transport import PipeTransport
from memedesk.jobs.worker.priority_scheduler import Priority, PriorityScheduler, WorkerThrottle
from memedesk.store.media import MediaStore

pytestmark = pytest.mark.models
MEME = Meme(DEMO_DIRECTORY / "03-mayor-thief.webp", "The mayor robbed the gardener", "A man.", ("mayor",))


@pytest.fixture(scope="module")
def worker(tiny_weights, tmp_path_factory):
    from memedesk.core import Analyzer
    from memedesk.explain import Attributor
    from memedesk.jobs.inference.handlers import InferenceHandlers
    from torch.nn.modules.module import register_module_forward_pre_hook

    analyzer, media = Analyzer(Settings(weights=tiny_weights)), MediaStore(tmp_path_factory.mktemp("media"))
    scheduler = PriorityScheduler(WorkerThrottle())
    handlers = InferenceHandlers(Attributor(analyzer), media, scheduler)
    client_socket, server_socket = socket.socketpair()
    server = InferenceServer(PipeTransport(Connection(server_socket.detach())))
    server.handler = handlers.handle_request
    threading.Thread(target=server.serve_requests, daemon=True).start()
    channel = RequestChannel(timeout_seconds=120)
    channel.connect(PipeTransport(Connection(client_socket.dup().detach())))
    (analysis,) = analyzer.analyze([MEME])
    context = PredictionContext.from_prediction(media.add_image(MEME.image).name, analysis.prediction)
    with client_socket, register_module_forward_pre_hook(scheduler.wait_for_priority):
        yield SimpleNamespace(
            client=InferenceClient(channel),
            handlers=handlers,
            analyzer=analyzer,
            analysis=analysis,
            context=context,
        )
        client_socket.shutdown(socket.SHUT_RDWR)


def wait_for_explanation(client, request):
    while isinstance(response := client.request_explanation(request), ExplanationProgress):
        time.sleep(0.02)
    return response


def test_predict_roles_resolves_the_image_in_the_media_store(worker):
    entities = worker.client.predict_roles(worker.context.image_file, MEME.text, MEME.caption, MEME.entities)
    assert entities == worker.analyzer.predict_roles(MEME)


def test_missing_image_raises_user_error(worker):
    with pytest.raises(MemeDeskError) as raised:
        worker.client.predict_roles("0" * 64 + ".png", MEME.text, MEME.caption, MEME.entities)
    assert "could not answer" not in str(raised.value)


def test_embed_query_equals_the_analyzer_embedding(worker):
    encoder, embedding = worker.client.embed_query("A Snail")
    expected_encoder, expected_embedding = worker.analyzer.embed_query("A Snail")
    assert encoder == expected_encoder
    assert np.array_equal(embedding, expected_embedding)


def test_what_if_recomputes_the_baseline_only_for_another_model(worker):
    before, after = worker.client.run_what_if(worker.context, Change(text="A hen"))
    assert (before, after.text) == (None, "A hen")
    before, _ = worker.client.run_what_if(replace(worker.context, model="another"), Change(text="A hen"))
    assert before == worker.analysis.prediction


def test_explanation_is_polled_until_complete(worker):
    from memedesk.explain import Attributor, explain

    explanation = wait_for_explanation(worker.client, ExplanationRequest(worker.context, "mayor"))
    assert explanation == explain(Attributor(worker.analyzer), worker.analysis, "mayor")


def test_abandoned_explanation_is_cancelled_and_restarted_by_the_next_poll(worker, monkeypatch):
    request = ExplanationRequest(worker.context, method="pixel_gradients")
    monkeypatch.setattr("memedesk.jobs.inference.handlers.ABANDON_TIMEOUT_SECONDS", -1)
    with worker.handlers._scheduler.run_at_priority(Priority.REQUEST):
        assert worker.client.request_explanation(request) == ExplanationProgress()
    assert worker.handlers._tasks[request].future.exception(timeout=60)
    monkeypatch.undo()
    assert wait_for_explanation(worker.client, request).heat_map


def test_explanation_of_another_model_raises_model_mismatch(worker):
    with pytest.raises(ModelMismatchError):
        worker.client.request_explanation(
            ExplanationRequest(replace(worker.context, model="another"), "mayor")
        )
