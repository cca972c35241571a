"""The memes that await analysis. The queue is the column `memes.analysis`, so it survives a restart."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from uuid import uuid4

from memedesk.core.domain.enums import AnalysisState
from memedesk.core.domain.explanation import Explanation
from memedesk.core.domain.meme import CORRECTED_CAPTIONER, Meme, Prediction
from memedesk.core.encoders.embeddings import Embeddings
from memedesk.store.analysis.embeddings import save_embeddings
from memedesk.store.analysis.leases import (
    NO_LEASE,
    compute_lease_expiry,
    is_abandoned,
    is_leased_to,
    run_heartbeat,
)
from memedesk.store.analysis.predictions import add_prediction, find_prediction, select_latest_prediction_id
from memedesk.store.analysis.scheduling import ScheduledBatch, schedule_in_order
from memedesk.store.database.dialect import choose_value
from memedesk.store.database.schema import match_ids, memes, predictions, was_corrected
from memedesk.store.workspace import Workspace
from sqlalchemy import ColumnElement, Connection, func, select, update

MAX_ATTEMPTS = 3
LEASE_POLL_SECONDS = 1.0
SchedulingPolicy = Callable[[Connection, int], ScheduledBatch]


class AnalysisBatch(dict[int, Meme]):
    """The claimed memes, by id."""

    is_provisional = False  # If True, they are to get only a provisional verdict.


def _fail_exhausted_memes(connection: Connection) -> None:
    statement = update(memes).where(is_abandoned(), memes.c.attempts >= MAX_ATTEMPTS)
    error = f"the analysis process crashed on this meme {MAX_ATTEMPTS} times"
    connection.execute(statement.values(analysis=AnalysisState.FAILED, error=error, **NO_LEASE))


class AnalysisQueue:
    """One worker's handle on the queue. It holds one batch at a time; other instances hold other batches."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._batch_lock = threading.Lock()
        self._lease_owner: str | None = None  # the token of the batch that is held

    def _update_memes(self, *conditions: ColumnElement[bool], **values: Any) -> int:
        with self.workspace.begin_write() as connection:
            return connection.execute(update(memes).where(*conditions).values(values)).rowcount

    def count_memes(self, *states: AnalysisState) -> int:
        with self.workspace.begin_read() as connection:
            return connection.execute(select(func.count()).where(memes.c.analysis.in_(states))).scalar_one()

    @contextmanager
    def claim_batch(
        self, limit: int, schedule: SchedulingPolicy = schedule_in_order
    ) -> Iterator[AnalysisBatch]:
        """Lease up to `limit` memes for the block, in which to call `complete_meme` or `fail_meme` for each.

        The others return to the queue when the block ends. If the process dies, their leases expire, and
        they are claimed one at a time; a meme fails after `MAX_ATTEMPTS` such claims.

        Yields:
            The batch, which may be empty. If only leased memes remain, the empty batch follows a delay of
            `LEASE_POLL_SECONDS`, so that a caller can loop until `count_memes` finds none unfinished.
        """
        with self._batch_lock:
            owner = uuid4().hex
            batch, provisional_ids = self._acquire_leases(owner, limit, schedule)
            if not batch:
                if self.count_memes(AnalysisState.RUNNING):
                    time.sleep(LEASE_POLL_SECONDS)
                yield batch
                return
            self._lease_owner = owner
            try:
                with run_heartbeat(self.workspace, owner):
                    yield batch
            finally:
                self._lease_owner = None
                # A clean shutdown does not count as an attempt.
                state = choose_value(
                    match_ids(provisional_ids), AnalysisState.PROVISIONAL, AnalysisState.PENDING
                )
                self._update_memes(is_leased_to(owner), analysis=state, attempts=0, **NO_LEASE)

    def _acquire_leases(
        self, owner: str, limit: int, schedule: SchedulingPolicy
    ) -> tuple[AnalysisBatch, list[int]]:
        """Return the batch, and the ids of its memes that were in the state `PROVISIONAL`."""
        query = select(
            memes,
            select_latest_prediction_id().label("prediction_id"),
            was_corrected("caption").label("is_caption_corrected"),
        )
        with self.workspace.begin_write(durable=False) as connection:
            _fail_exhausted_memes(connection)
            scheduled = schedule(connection, limit)
            is_scheduled = match_ids(scheduled.meme_ids)
            rows = {row.id: row for row in connection.execute(query.where(is_scheduled))}
            batch = AnalysisBatch(
                {meme_id: self._build_meme(connection, rows[meme_id]) for meme_id in scheduled.meme_ids}
            )
            batch.is_provisional = scheduled.is_provisional
            connection.execute(
                update(memes)
                .where(is_scheduled)
                .values(analysis=AnalysisState.RUNNING, attempts=memes.c.attempts + 1)
                .values(lease_owner=owner, lease_expires_at=compute_lease_expiry())
            )
        return batch, [row.id for row in rows.values() if row.analysis == AnalysisState.PROVISIONAL]

    def _build_meme(self, connection: Connection, row: Any) -> Meme:
        """Reuse the OCR text and the caption of an earlier prediction, which are slow to compute."""
        meme = Meme(self.workspace.media.get_path(row.picture), row.text, row.caption, row.entities)
        meme = replace(meme, captioner=CORRECTED_CAPTIONER) if row.is_caption_corrected else meme
        if stored := find_prediction(connection, row.prediction_id):
            previous = stored.prediction
            meme = replace(meme, text=previous.text if row.text is None else row.text)
            if row.caption is None and previous.captioner:
                meme = replace(meme, caption=previous.caption, captioner=previous.captioner)
        return meme

    def complete_meme(
        self,
        meme_id: int,
        prediction: Prediction,
        explanation: Explanation,
        embeddings: Embeddings | None = None,
    ) -> bool:
        """Store the result for a meme of the current batch, and end its lease.

        Returns:
            Whether the result was stored. It is not if the lease has ended, as in a repeated call.
        """
        if self._lease_owner is None:
            return False
        state = AnalysisState.PROVISIONAL if prediction.provisional else AnalysisState.DONE
        statement = update(memes).where(memes.c.id == meme_id, is_leased_to(self._lease_owner))
        statement = statement.values(analysis=state, attempts=0, error=None, **NO_LEASE)
        # A prediction that a power failure rolls back is computed again. A decision on it makes it durable.
        with self.workspace.begin_write(durable=False) as connection:
            is_accepted = connection.execute(statement).rowcount > 0
            if is_accepted:
                add_prediction(connection, meme_id, prediction, explanation)
                if embeddings:
                    save_embeddings(connection, meme_id, embeddings)
        return is_accepted

    def fail_meme(self, meme_id: int, error: str) -> bool:
        """Mark a meme of the current batch as failed. Return False, and change nothing, without its lease."""
        if self._lease_owner is None:
            return False
        conditions = memes.c.id == meme_id, is_leased_to(self._lease_owner)
        return self._update_memes(*conditions, analysis=AnalysisState.FAILED, error=error, **NO_LEASE) > 0

    def retry_failed(self) -> int:
        """Requeue the failed memes, and return their number."""
        has_failed = memes.c.analysis == AnalysisState.FAILED
        return self._update_memes(has_failed, analysis=AnalysisState.PENDING, attempts=0, error=None)

    def requeue_by_graph(self, graph: str) -> int:
        """Requeue, behind new memes, those whose current prediction used `graph`. Return their number."""
        prediction_ids = select(predictions.c.id).where(predictions.c.graph == graph)
        return self._update_memes(
            memes.c.analysis == AnalysisState.DONE,
            select_latest_prediction_id().in_(prediction_ids),
            analysis=AnalysisState.STALE,
        )
