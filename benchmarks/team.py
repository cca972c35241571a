"""Twenty reviewers at once, while the server and the worker are killed. The last line is JSON."""

import json
import random
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple
from uuid import uuid4

import httpx
import psutil
from memedesk.core import Settings
from memedesk.core.domain.enums import AccountRole, DecisionKind, Verdict
from memedesk.core.domain.meme import VERDICTS
from memedesk.core.domain.routing import is_sampled
from memedesk.core.knowledge.conceptnet import ConceptNet
from memedesk.jobs.importing import import_paths
from memedesk.jobs.worker.duplicate_grouping import group_duplicates
from memedesk.store.accounts.users import AccountRepository
from memedesk.store.database.engine import DATABASE_FILE_NAME
from memedesk.store.maintenance.integrity import check_integrity
from memedesk.store.memes.duplicates import list_ungrouped_memes
from memedesk.store.review.policies import save_policy
from memedesk.store.workspace import Workspace
from support.synthetic_data import (
    IMAGE_DIRECTORY,
    ROW_COUNT,
    add_analyses,
    disable_models,
    generate_rows,
    write_manifest,
)
from support.timing import MEMEDESK_EXECUTABLE

REVIEWER_COUNT, DECISION_COUNT, SECOND_REVIEW_PERCENT, TIMEOUT_SECONDS = 20, 1000, 10, 300
CLAIM_REQUEST = {"queue": {}, "graph_size": 20}
PASSWORD = uuid4().hex


def wait_until(condition: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"The condition was still false after {TIMEOUT_SECONDS} s.")
        time.sleep(0.05)
    return result


class ServerProcess:
    def __init__(self, workspace: Workspace, log: IO[bytes]) -> None:
        self.workspace = workspace
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port, self.log = listener.getsockname()[1], log
        self.start()

    def start(self) -> None:
        command = [
            MEMEDESK_EXECUTABLE,
            "serve",
            "--port",
            str(self.port),
            "--workspace",
            self.workspace.directory,
        ]
        self.process = subprocess.Popen(command, stdout=self.log, stderr=self.log)

    def find_worker(self) -> psutil.Process | None:
        with suppress(psutil.NoSuchProcess):
            children = psutil.Process(self.process.pid).children()
            return next((child for child in children if "spawn_main" in " ".join(child.cmdline())), None)

    def kill_worker(self) -> None:
        """Kill the worker while it groups duplicates, if any remain, and wait for its replacement."""
        worker, ungrouped = wait_until(self.find_worker), list_ungrouped_memes(self.workspace, 1)
        wait_until(lambda: not ungrouped or list_ungrouped_memes(self.workspace, 1) != ungrouped)
        worker.kill()
        wait_until(lambda: self.find_worker() not in (None, worker))

    def kill_and_restart(self) -> None:
        self.process.kill()
        self.process.wait()
        self.start()


class AcknowledgedDecision(NamedTuple):
    reviewer: str
    meme_id: int
    verdict: Verdict
    duplicate_count: int


class ReviewerSimulator:
    """Makes the review screen's HTTP requests, on one thread per reviewer."""

    def __init__(self, port: int) -> None:
        self.url, self.stop_event = f"http://127.0.0.1:{port}", threading.Event()
        self.acknowledged: dict[str, AcknowledgedDecision] = {}  # by idempotency key
        self.resent_tokens: set[str] = set()
        self.errors: list[str] = []

    def _send_request(self, client: httpx.Client, path: str, token: str = "", **body: Any) -> httpx.Response:
        """POST `body`, or GET if there is none. Retry until the server responds."""

        def try_request() -> httpx.Response | None:
            try:
                return client.request("POST" if body else "GET", path, **body)
            except httpx.TransportError:
                self.resent_tokens.add(token)
                time.sleep(0.5)

        response = wait_until(try_request)
        if response.is_error:
            self.errors.append(f"{path}: {response.status_code} {response.text}")
        return response

    def _review_card(
        self, client: httpx.Client, reviewer: str, card: dict[str, Any], rng: random.Random
    ) -> dict[str, Any] | None:
        """Submit a random verdict, and return the next card."""
        meme_id, duplicates = card["id"], []
        self._send_request(client, card["image_url"])
        self._send_request(client, f"/desk/status?meme_id={meme_id}")
        history = self._send_request(client, f"/desk/memes/{meme_id}/history").json()
        if history["duplicate_count"] and rng.random() < 0.05:
            duplicates = self._send_request(client, f"/desk/memes/{meme_id}/duplicates").json()["duplicates"]
        token, verdict = uuid4().hex, rng.choice(VERDICTS)
        decision = {
            "token": token,
            "meme_id": meme_id,
            "kind": DecisionKind.DECIDE,
            "labels": {"harm": verdict},
            "revision": card["revision"],
            "prediction_id": card["prediction_id"],
            "duplicate_ids": [duplicate["id"] for duplicate in duplicates[:2]],
        }
        body = CLAIM_REQUEST | {"decision": decision}
        result = self._send_request(client, "/desk/decisions", token, json=body).json()
        if result["conflict"]:
            self.errors.append(result["conflict"])
        else:
            self.acknowledged[token] = AcknowledgedDecision(
                reviewer, meme_id, verdict, result["duplicate_count"]
            )
        return result["card"]

    def run_reviewer(self, reviewer: str) -> None:
        rng = random.Random(reviewer)
        with httpx.Client(base_url=self.url, timeout=TIMEOUT_SECONDS) as client:
            self._send_request(client, "/desk/login", data={"name": reviewer, "password": PASSWORD})
            card = self._send_request(client, "/desk/queue/claim", json=CLAIM_REQUEST).json()["card"]
            while card and not self.stop_event.is_set():
                card = self._review_card(client, reviewer, card, rng)

    def wait_for_decisions(self, additional_count: int) -> None:
        expected_count = len(self.acknowledged) + additional_count
        wait_until(lambda: len(self.acknowledged) >= expected_count)


def prepare_workspace(directory: Path) -> Workspace:
    disable_models(directory)
    # With a graph installed, the worker is the only process that the server starts.
    (directory / "conceptnet").write_text("/a/[]\t/r/IsA\t/c/en/snail\t/c/en/animal\t{}\n")
    ConceptNet(Settings()).install()
    workspace = Workspace(directory / "workspace")
    # The first rows are grouped before the run, and the worker groups the rest during it.
    rows = [
        row | {"image": f"{index % 500}.jpg", "text": "snails"}
        for index, row in enumerate(generate_rows(ROW_COUNT))
    ]
    import_paths(
        workspace, [write_manifest(directory / "first.jsonl", rows[: 4 * DECISION_COUNT])], IMAGE_DIRECTORY
    )
    group_duplicates(workspace)
    import_paths(workspace, [write_manifest(directory / "memes.jsonl", rows)], IMAGE_DIRECTORY)
    # Later memes are decided while their analysis is pending.
    add_analyses(workspace, range(1, DECISION_COUNT))
    save_policy(workspace, "lead", second_review_percent=SECOND_REVIEW_PERCENT)
    for index in range(REVIEWER_COUNT):
        AccountRepository(workspace).add_account(f"reviewer{index}", AccountRole.MODERATOR, PASSWORD)
    return workspace


def run_with_faults(server: ServerProcess) -> ReviewerSimulator:
    simulator = ReviewerSimulator(server.port)
    with ThreadPoolExecutor(REVIEWER_COUNT) as executor:
        futures = [
            executor.submit(simulator.run_reviewer, f"reviewer{index}") for index in range(REVIEWER_COUNT)
        ]
        try:
            for inject_fault in (server.kill_worker, server.kill_and_restart) * 2:
                simulator.wait_for_decisions(DECISION_COUNT // 5)
                inject_fault()
                print(f"{inject_fault.__name__} by {len(simulator.acknowledged)} decisions", file=sys.stderr)
            simulator.wait_for_decisions(DECISION_COUNT // 5)
        finally:
            simulator.stop_event.set()
    simulator.errors += [repr(error) for future in futures if (error := future.exception())]
    return simulator


def audit_database(workspace: Workspace, simulator: ReviewerSimulator) -> dict[str, int]:
    """Compare the acknowledged decisions with the tables, read directly rather than through the app."""
    with closing(sqlite3.connect(workspace.directory / DATABASE_FILE_NAME)) as connection:
        rows = connection.execute(
            "SELECT id, token, reviewer, meme_id, value, leader_id FROM decisions "
            "LEFT JOIN decision_fields ON decision_id = id AND field = 'harm'"
        ).fetchall()
    duplicate_counts = Counter(leader_id for *_, leader_id in rows)
    stored = {
        token: (*fields, duplicate_counts[decision_id])
        for decision_id, token, *fields, leader_id in rows
        if leader_id is None
    }
    reviewers = defaultdict(list)
    for _, _, reviewer, meme_id, *_ in rows:
        reviewers[meme_id].append(reviewer)
    excess_count = sum(
        len(names) - min(len(set(names)), 1 + is_sampled(meme_id, SECOND_REVIEW_PERCENT))
        for meme_id, names in reviewers.items()
    )
    return {
        "decisions": len(simulator.acknowledged),
        "lost": sum(stored.get(token) != decision for token, decision in simulator.acknowledged.items()),
        "duplicated": excess_count + len(stored.keys() - simulator.acknowledged.keys()),
        "copies_covered": sum(decision.duplicate_count for decision in simulator.acknowledged.values()),
        "second_reviews": sum(len(names) > 1 for names in reviewers.values()),
        "resent": len(simulator.resent_tokens - {""}),
    }


def main() -> None:
    random.seed(0)
    with TemporaryDirectory() as temporary_directory, Path(temporary_directory, "log").open("ab") as log:
        server = ServerProcess(workspace := prepare_workspace(Path(temporary_directory)), log)
        try:
            simulator = run_with_faults(server)
        finally:
            server.process.terminate()
            server.process.wait()
        lines = Path(log.name).read_text().splitlines()
        errors = simulator.errors + check_integrity(workspace)
        errors += [line for line in lines if "locked" in line or "Traceback" in line]
        metrics = (
            {"memes": ROW_COUNT, "reviewers": REVIEWER_COUNT}
            | audit_database(workspace, simulator)
            | {"errors": len(errors)}
        )
        print(*errors[:20], json.dumps(metrics), sep="\n")
        sys.exit(bool(metrics["lost"] or metrics["duplicated"] or errors))


if __name__ == "__main__":
    main()
