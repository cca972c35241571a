"""Leases on the memes that a worker is analysing, so that several processes can share one queue."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from memedesk.core.domain.enums import AnalysisState
from memedesk.core.errors import UnavailableError
from memedesk.store.database.schema import memes
from memedesk.store.workspace import Workspace
from sqlalchemy import ColumnElement, func, update

# The duration bounds the recovery after a crash. A live worker can miss four heartbeats.
LEASE_SECONDS, HEARTBEAT_SECONDS = 10.0, 2.0
IS_RUNNING = memes.c.analysis == AnalysisState.RUNNING
NO_LEASE = {"lease_owner": None, "lease_expires_at": None}


def compute_lease_expiry() -> float:
    """Return the Unix time at which a lease expires that is acquired or renewed now."""
    return time.time() + LEASE_SECONDS


def is_leased_to(owner: str) -> ColumnElement[bool]:
    """Build the fencing condition on `memes`, which guards every write of a worker.

    It is false once another worker has claimed the meme, or anything has changed its analysis state: a
    correction, an import, a quarantine or a purge. Expiry alone does not end a lease, so a worker that was
    only suspended keeps the memes that no other has claimed.
    """
    return IS_RUNNING & (memes.c.lease_owner == owner)


def is_abandoned() -> ColumnElement[bool]:
    """Build the condition on `memes` that its worker has crashed: it is running, with no unexpired lease."""
    return IS_RUNNING & (func.coalesce(memes.c.lease_expires_at, 0) <= time.time())


@contextmanager
def run_heartbeat(workspace: Workspace, owner: str) -> Iterator[None]:
    """Renew the leases of `owner` from a thread, until the block ends."""
    stop_event = threading.Event()

    def renew_leases() -> None:
        while not stop_event.wait(HEARTBEAT_SECONDS):
            # After a database error, the next heartbeat retries.
            with suppress(UnavailableError), workspace.begin_write(durable=False) as connection:
                statement = update(memes).where(is_leased_to(owner))
                connection.execute(statement.values(lease_expires_at=compute_lease_expiry()))

    thread = threading.Thread(target=renew_leases, name="lease-heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()
