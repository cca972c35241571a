import shutil
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from helpers import build_fake_embeddings, complete_pending_analyses, get_queue_order, read_jsonl
from memedesk.core import MemeDeskError, Settings
from memedesk.core.domain.enums import AnalysisState, Verdict
from memedesk.jobs.worker.duplicate_grouping import group_duplicates
from memedesk.store.accounts.preferences import load_preferences
from memedesk.store.accounts.users import AccountRepository
from memedesk.store.analysis.embeddings import compute_sketch, find_embeddings
from memedesk.store.analysis.queue import AnalysisQueue
from memedesk.store.analysis.scheduling import schedule_for_reviewers
from memedesk.store.database import migration_runner
from memedesk.store.database.engine import DATABASE_FILE_NAME
from memedesk.store.database.schema import claims, meme_embeddings, metadata
from memedesk.store.filters import load_filter
from memedesk.store.maintenance.integrity import check_integrity, count_analysis_states
from memedesk.store.memes.corrections import list_corrections
from memedesk.store.reporting.export import ExportScope, export_records
from memedesk.store.review import quarantine
from memedesk.store.review.items import load_review_item
from memedesk.store.review.policies import load_policy
from memedesk.store.review.queue import ReviewQueue
from memedesk.store.search.engine import Search
from memedesk.store.versions.jobs import get_latest_job
from memedesk.store.versions.registry import labels_of, list_versions, load_scores
from memedesk.store.workspace import Workspace
from sqlalchemy.exc import IntegrityError
from store_helpers import FIXTURES_DIRECTORY, count_stored_memes

MIGRATION = """
from alembic import op
import sqlalchemy as sa
revision, down_revision = "next", "0007"
def upgrade():
    op.add_column("memes", sa.Column("added", sa.Text))
"""


def test_migrations_build_the_declared_schema(workspace):
    with workspace.begin_read() as connection:
        # SQLAlchemy cannot describe the search index.
        options = {"include_name": lambda name, *_: not (name or "").startswith("search")}
        assert compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []


def test_newer_workspace_is_rejected(workspace):
    with sqlite3.connect(workspace.directory / DATABASE_FILE_NAME) as database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(MemeDeskError, match="newer"):
        Workspace(workspace.directory)


@pytest.mark.parametrize(
    "released_directory", sorted(path.name for path in FIXTURES_DIRECTORY.glob("workspace-*")), indirect=True
)
def test_each_released_format_opens_without_loss(released_directory):
    workspace = Workspace(released_directory)
    for selection in ("all", "history"):
        for record, expected_record in zip(
            export_records(workspace, ExportScope(selection)),
            read_jsonl(released_directory / f"{selection}.jsonl"),
            strict=True,
        ):
            assert expected_record.items() <= record.items()
    assert load_review_item(workspace, "first", 1).stored_prediction.explanation.heat_map == [
        [0.5, 0],
        [0, -0.5],
    ]
    assert check_integrity(workspace) == []
    with pytest.raises(IntegrityError, match="append-only"), workspace.begin_write() as connection:
        connection.exec_driver_sql("DELETE FROM decision_fields")


def test_format_0001_gains_the_queue_columns(released_directory):
    workspace = Workspace(released_directory)
    assert get_queue_order(workspace, verdict=Verdict.HARMFUL, entity="Snails", order=Verdict.HARMFUL) == [3]
    assert load_review_item(workspace, "first", 1).flag == "user report"
    group_duplicates(workspace)
    assert [row["copy_group"] is None for row in export_records(workspace, ExportScope("all"))] == [False] * 3
    with AnalysisQueue(workspace).claim_batch(8) as batch:  # for their vectors
        assert [(meme.text, meme.caption) for meme in batch.values()] == [("snails ate it", "a snail")] * 3


@pytest.mark.parametrize("released_directory", ["workspace-0002"], indirect=True)
def test_format_0002_keeps_accounts_policy_and_embeddings(released_directory):
    workspace = Workspace(released_directory)
    assert AccountRepository(workspace).log_in("lead", "a long password")
    assert (load_policy(workspace).reasons, load_preferences(workspace, "lead").reveal) == (["slur"], "key")
    assert (get_queue_order(workspace, "second"), get_queue_order(workspace, escalated=True)) == ([1], [3])
    with workspace.begin_read() as connection:
        assert find_embeddings(connection, [1])[1].compute_similarity(
            build_fake_embeddings(1)
        ) == pytest.approx(1, abs=1e-3)
        assert connection.execute(meme_embeddings.select()).one().sketch == compute_sketch(
            build_fake_embeddings(1)
        )
    quarantine.release_case(workspace, "lead", quarantine.list_cases(workspace)[0].id)
    assert check_integrity(workspace) == []


@pytest.mark.parametrize("released_directory", ["workspace-0003"], indirect=True)
def test_format_0003_keeps_corrections(released_directory):
    (correction,) = list_corrections(Workspace(released_directory), 1)
    assert (correction.reviewer, correction.field, correction.old, correction.new) == (
        "lead",
        "caption",
        "a snail",
        "two snails",
    )


@pytest.mark.parametrize("released_directory", ["workspace-0004"], indirect=True)
def test_format_0004_keeps_filters_and_versions(released_directory):
    workspace = Workspace(released_directory)
    assert Search(workspace).find_ids(load_filter(workspace, "odd ones")) == [3]
    (version,) = list_versions(workspace).values()
    assert (version.figures, get_latest_job(workspace).losses) == ({"Harm AUC": 75}, version.losses)
    assert {"name": "a", "harm": Verdict.HARMFUL}.items() <= labels_of(workspace, version.id)[0].items()
    assert load_scores(workspace, version.id)[1].roles == {"snails": "villain"}
    assert Settings.load(released_directory).weights == released_directory / "models" / version.id


@pytest.mark.parametrize("released_directory", ["workspace-0004"], indirect=True)
def test_format_0004_claim_still_directs_the_analysis(released_directory):
    with closing(sqlite3.connect(released_directory / DATABASE_FILE_NAME)) as database, database:
        database.execute("INSERT OR REPLACE INTO claims VALUES ('first', 2, 1e12)")
        database.execute("UPDATE memes SET analysis = 'stale', review = 'decided' WHERE id < 3")
        database.execute("UPDATE memes SET analysis = 'done' WHERE id > 2")
    with AnalysisQueue(Workspace(released_directory)).claim_batch(8, schedule_for_reviewers) as batch:
        assert list(batch) == [2]


@pytest.mark.parametrize("released_directory", ["workspace-0005"], indirect=True)
def test_format_0005_keeps_claim_provisional_verdict_and_interrupted_analysis(released_directory):
    workspace = Workspace(released_directory)
    with workspace.begin_read() as connection:
        (claim,) = connection.execute(claims.select())
    assert (claim.reviewer, claim.meme_id, ReviewQueue(**claim.queue)) == (
        "third",
        5,
        ReviewQueue(order=Verdict.HARMFUL, verdict=Verdict.HARMFUL, batch=2),
    )
    assert load_review_item(workspace, "third", 5).stored_prediction.prediction.provisional
    records = export_records(workspace, ExportScope("all"))
    assert [record["model"] for record in records if record["provisional"]] == ["v1 (provisional)"]
    with AnalysisQueue(workspace).claim_batch(8, schedule_for_reviewers) as batch:
        assert list(batch) == [6]
    for _ in ("pending", "provisional"):  # A batch holds memes of one state.
        complete_pending_analyses(workspace)
    assert count_analysis_states(workspace) == {AnalysisState.DONE: 5, AnalysisState.QUARANTINED: 1}


def test_migration_backs_up_first_and_is_atomic(released_directory, tmp_path, monkeypatch):
    scripts = shutil.copytree(migration_runner.MIGRATIONS_DIRECTORY, tmp_path / "migrations")
    monkeypatch.setattr(migration_runner, "MIGRATIONS_DIRECTORY", scripts)
    (scripts / "versions/next.py").write_text(MIGRATION + "    raise KeyboardInterrupt")
    with pytest.raises(KeyboardInterrupt):
        Workspace(released_directory)
    (scripts / "versions/next.py").write_text(MIGRATION)
    assert count_stored_memes(Workspace(released_directory)) == 3
    for name, version in ((DATABASE_FILE_NAME, "next"), ("memedesk-format-0001.sqlite", "0001")):
        with closing(sqlite3.connect(released_directory / name)) as database:
            assert database.execute("SELECT * FROM alembic_version").fetchall() == [(version,)]
