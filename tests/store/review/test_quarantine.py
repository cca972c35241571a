import pytest
from helpers import (
    DEMO_DIRECTORY,
    build_fake_embeddings,
    complete_pending_analyses,
    get_queue_order,
    submit_decision,
    undo_decision,
)
from memedesk.core import MemeDeskError
from memedesk.core.domain.enums import DecisionKind
from memedesk.core.domain.principal import ForbiddenError
from memedesk.jobs.exporting import Exporter
from memedesk.store.analysis.queue import AnalysisQueue
from memedesk.store.analysis.scheduling import UNFINISHED_STATES
from memedesk.store.maintenance.integrity import check_integrity
from memedesk.store.reporting.export import ExportScope, export_records
from memedesk.store.review import quarantine
from memedesk.store.review.history import list_own_decisions, load_timeline
from memedesk.store.review.items import find_visible_image, load_review_item
from memedesk.store.review.precedents import PrecedentFinder
from memedesk.store.review.undo import undo_last_decision
from store_helpers import HARMFUL, export_columns


@pytest.fixture
def quarantined(duplicate_memes):
    """Quarantine memes 1 to 4. Return the name of their image, and a finder that had indexed them."""
    complete_pending_analyses(duplicate_memes, lambda _: build_fake_embeddings(1))
    submit_decision(duplicate_memes, 3, HARMFUL)
    name, precedents = (
        load_review_item(duplicate_memes, "first", 1).image.name,
        PrecedentFinder(duplicate_memes),
    )
    duplicate_memes.media.get_thumbnail_file(name)
    assert [precedent.meme.id for precedent in precedents.find_precedents(5, 3)] == [3]

    submit_decision(duplicate_memes, 2, None, kind=DecisionKind.QUARANTINE, note="looks illegal")

    return name, precedents


def test_quarantined_image_cannot_be_imported(quarantined, import_memes):
    assert (
        "quarantine"
        in import_memes({"id": "again", "image": str(DEMO_DIRECTORY / "01-snails.webp")}).rejected[0].cause
    )


def test_quarantined_memes_are_in_no_query_or_export(duplicate_memes, quarantined, tmp_path):
    name, precedents = quarantined
    assert (
        get_queue_order(duplicate_memes),
        precedents.find_precedents(5, 3),
        find_visible_image(duplicate_memes, name),
    ) == ([5], [], None)
    assert [row["id"] for row in export_records(duplicate_memes, ExportScope("all"))] == ["m5"]
    assert (
        list(export_records(duplicate_memes, ExportScope("history")))
        == list_own_decisions(duplicate_memes, "first", False, "", 0, 9)
        == []
    )
    Exporter(duplicate_memes, "imagefolder", ExportScope("all")).write(tmp_path / "out")
    assert [file.parent.name for file in tmp_path.rglob(name + "*")] == ["quarantine"]
    assert (
        AnalysisQueue(duplicate_memes).requeue_by_graph("starter graph"),
        check_integrity(duplicate_memes),
    ) == (
        1,
        [],
    )
    with pytest.raises(MemeDeskError, match="quarantine"):
        load_review_item(duplicate_memes, "first", 1)


def test_release_restores_the_memes(duplicate_memes, quarantined):
    name, _ = quarantined
    AnalysisQueue(duplicate_memes).requeue_by_graph("starter graph")
    (case,) = quarantine.list_cases(duplicate_memes)
    assert (case.names, case.note) == (["m1", "m2", "m3", "m4"], "looks illegal")
    quarantine.release_case(duplicate_memes, "lead", case.id)
    assert (get_queue_order(duplicate_memes), export_columns(duplicate_memes, "label")) == (
        [1, 2, 4, 5],
        {"m3": ("harmful",)},
    )
    assert (
        duplicate_memes.media.get_path(name).exists(),
        AnalysisQueue(duplicate_memes).count_memes(*UNFINISHED_STATES),
    ) == (True, 5)
    assert [entry.kind for entry, _ in load_timeline(duplicate_memes, "first", 2)] == [
        DecisionKind.QUARANTINE,
        DecisionKind.RELEASE,
    ]


def test_undo_lifts_a_quarantine(duplicate_memes):
    submit_decision(duplicate_memes, 5, None, kind=DecisionKind.QUARANTINE)
    assert (
        undo_decision(duplicate_memes),
        quarantine.list_cases(duplicate_memes),
        check_integrity(duplicate_memes),
    ) == (
        5,
        [],
        [],
    )


def test_purging_a_case_deletes_its_images(duplicate_memes):
    submit_decision(duplicate_memes, 1, None, kind=DecisionKind.QUARANTINE)
    assert quarantine.purge_case(duplicate_memes, quarantine.list_cases(duplicate_memes)[0].id) == 2
    assert (
        get_queue_order(duplicate_memes),
        list((duplicate_memes.directory / DecisionKind.QUARANTINE).iterdir()),
    ) == ([5], [])


def test_undo_changes_nothing_if_authorize_raises(duplicate_memes):
    def forbid(kind):
        raise ForbiddenError(kind)

    submit_decision(duplicate_memes, 5, None, kind=DecisionKind.QUARANTINE)
    with pytest.raises(ForbiddenError, match="quarantine"):
        undo_last_decision(duplicate_memes, "first", "token", False, forbid)
    assert len(quarantine.list_cases(duplicate_memes)) == 1
