"""A worker without models. Its argument is the file descriptor of its end of the pipe."""

import sys
import threading
from multiprocessing.connection import Connection

from memedesk.core.domain.enums import EntityRole, Verdict
from memedesk.core.domain.explanation import Explanation
from memedesk.core.domain.meme import EntityPrediction, HarmPrediction, Prediction
from memedesk.core.errors import MemeDeskError, UnavailableError
from memedesk.jobs.inference import messages
from memedesk.jobs.inference.errors import ModelMismatchError
from memedesk.jobs.inference.server import InferenceServer
from memedesk.jobs.inference.transport import PipeTransport


class CustomError(MemeDeskError):
    pass


ERROR_TYPES = {
    error_type.__name__: error_type
    for error_type in (ModelMismatchError, UnavailableError, MemeDeskError, CustomError, KeyError)
}
server = InferenceServer(PipeTransport(Connection(int(sys.argv[1]))))
blocked_event, unblocked_event = threading.Event(), threading.Event()


def run_command(text):
    match text.split():
        case ["reset"]:
            for event in (server.wake_event, blocked_event, unblocked_event):
                event.clear()
        case ["wait", "for", "wake"]:
            blocked_event.set()
            server.wake_event.wait()
            unblocked_event.set()
        case ["wait", "until", "blocked"]:
            blocked_event.wait()
        case ["wait", "until", "unblocked"]:
            unblocked_event.wait()
        case ["raise", name]:
            raise ERROR_TYPES[name]("the cause")
        case ["unload"]:
            server.handler = None


def handle_request(request):
    match request:
        case messages.EmbedQueryRequest(text=text):
            run_command(text)
            return messages.EmbedQueryResponse(encoder=text, embedding=[0.1, 1 / 3, float("nan")])
        case messages.PredictRolesRequest(entities=names):
            entities = [EntityPrediction(name, EntityRole.HERO, {EntityRole.HERO: 1.0}) for name in names]
            return messages.PredictRolesResponse(entities=entities)
        case messages.WhatIfRequest(context=context, change=change):
            harm = HarmPrediction(Verdict.HARMFUL, 0.9, None, None)
            after = Prediction(repr(context), repr(change), None, "graph", "model", False, harm, [])
            return messages.WhatIfResponse(before=None, after=after)
        case messages.PollExplanationRequest(explanation=messages.ExplanationRequest(entity=None)):
            explanation = Explanation({}, [], [None], [], [], [(0, "IsA", 0)])
            return messages.PollExplanationResponse(explanation=explanation)
        case messages.PollExplanationRequest():
            return messages.PollExplanationResponse(progress=messages.ExplanationProgress(1, 4))


server.handler = handle_request
server.serve_requests()
