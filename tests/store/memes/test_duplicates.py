import random

import pytest
from helpers import (
    DEMO_DIRECTORY,
    complete_pending_analyses,
    get_queue_order,
    submit_decision,
    undo_decision,
    write_image,
    write_jsonl,
)
from memedesk.core.domain.enums import Verdict
from memedesk.core.domain.meme import Labels
from memedesk.core.media.fingerprints import MAX_PDQ_DISTANCE
from memedesk.core.media.pdq import compute_pdq_hash
from memedesk.jobs.importing import import_paths
from memedesk.jobs.worker.duplicate_grouping import group_duplicates
from memedesk.store.database.schema import duplicate_groups
from memedesk.store.memes.duplicate_index import DuplicateGroupIndex
from memedesk.store.memes.duplicates import count_duplicates, list_duplicates
from memedesk.store.reporting.export import ExportScope, export_records
from memedesk.store.review.queue import ReviewQueue, count_queued_memes
from PIL import Image
from store_helpers import HARMFUL, export_columns


@pytest.mark.parametrize(
    ("name", "reference_hash"),
    [
        ("01-snails", "cc2d4a1c7d293fe8c8789cdc37dc7821cc94b3ee53adcd2536c2c1ac8843b2d3"),
        ("08-dog-ball", "f2b91b674327cc1a57193356c4d4d0595b45c3274d197c1bb0e6c3e03b613e97"),
        ("20-pet-truce", "39f13f8e5284c0f4b8613f044799c771b301de8ec86ce27e3f5b3d81bb05605e"),
    ],
)
def test_pdq_hash_equals_the_reference_hash_that_workspaces_store(name, reference_hash):
    assert (
        compute_pdq_hash(Image.open(DEMO_DIRECTORY / f"{name}.webp").convert("RGB")).hex() == reference_hash
    )


def test_uniform_image_has_no_pdq_hash():
    assert compute_pdq_hash(Image.new("RGB", (300, 200), "red")) is None


def test_two_indexes_agree_with_exhaustive_search_while_groups_are_deleted(workspace):
    generator = random.Random(0)
    centroids = [generator.getrandbits(256) for _ in range(12)]
    indexes = [DuplicateGroupIndex(b"key"), DuplicateGroupIndex(b"key")]
    with workspace.begin_write() as connection:
        for step in range(400):
            noise = sum(1 << bit for bit in generator.sample(range(256), generator.randrange(30)))
            query = generator.choice(centroids) ^ noise
            distances = {
                group.id: (int.from_bytes(group.pdq) ^ query).bit_count()
                for group in connection.execute(duplicate_groups.select())
            }
            group_id = generator.choice(indexes).assign_group(connection, f"{step}.png", query.to_bytes(32))
            if min(distances.values(), default=256) <= MAX_PDQ_DISTANCE:
                assert distances[group_id] == min(distances.values())
            else:
                assert group_id not in distances
            if generator.random() < 0.2:
                connection.execute(duplicate_groups.delete().where(duplicate_groups.c.id == group_id))


def test_one_decision_and_one_undo_cover_thousands_of_duplicates(workspace, tmp_path):
    image_name = write_image(tmp_path / "viral.png").name
    rows = [{"id": f"m{number}", "image": image_name, "text": "same"} for number in range(2001)]
    import_paths(workspace, [write_jsonl(tmp_path / "memes.jsonl", rows)])
    group_duplicates(workspace)
    assert count_duplicates(workspace, "first", 1) == 2000
    assert submit_decision(workspace, 1, Labels(Verdict.HARMFUL), duplicate_ids=tuple(range(2, 2002))) == 2000
    assert count_queued_memes(workspace, "first", ReviewQueue()) == 0
    undo_decision(workspace)
    assert count_queued_memes(workspace, "first", ReviewQueue()) == 2001


def test_decision_covers_only_duplicates_and_is_undone_atomically(duplicate_memes):
    assert [duplicate.id for duplicate in list_duplicates(duplicate_memes, "first", 1)] == [2, 3]
    assert (get_queue_order(duplicate_memes, "first")[0], get_queue_order(duplicate_memes, "second")) == (
        1,
        [4, 5],
    )
    assert submit_decision(duplicate_memes, 1, HARMFUL, action="remove", duplicate_ids=(2, 3, 4, 5)) == 2
    assert export_columns(duplicate_memes, "label", "action") == dict.fromkeys(
        ["m1", "m2", "m3"], ("harmful", "remove")
    )
    assert [row["covered_by"] for row in export_records(duplicate_memes, ExportScope("history"))] == [
        None,
        1,
        1,
    ]
    assert (
        undo_decision(duplicate_memes),
        export_columns(duplicate_memes),
        get_queue_order(duplicate_memes),
    ) == (1, {}, [1, 2, 3, 5])


def test_different_images_with_equal_text_are_not_duplicates(workspace, import_memes):
    rows = [{"image": str(path), "text": "same"} for path in sorted(DEMO_DIRECTORY.glob("*.webp"))]
    import_memes(*rows, {"text": "same"}, {"text": "same", "image": "blue.png"})
    group_duplicates(workspace)
    assert len({row["copy_group"] for row in export_records(workspace, ExportScope("all"))}) == 22


def test_memes_without_imported_text_are_grouped_after_ocr(workspace, import_memes):
    import_memes(plain_count=2)
    group_duplicates(workspace)
    assert list_duplicates(workspace, "first", 1) == []
    complete_pending_analyses(workspace)
    group_duplicates(workspace)
    assert [duplicate.id for duplicate in list_duplicates(workspace, "first", 1)] == [2]
