"""`load_final_values` restates the final label rule in SQL and pandas, so the two must agree."""

import random
from collections import defaultdict

import pytest
from helpers import complete_pending_analyses, submit_decision, undo_decision, write_image, write_jsonl
from memedesk.core.domain.enums import DecisionKind, EntityRole, LabelSource, Verdict
from memedesk.core.domain.labels import (
    DETAIL_FIELDS,
    REMOVED,
    ROLE_PREFIX,
    Decision,
    compare_labels,
    convert_to_fields,
    resolve_final_label,
)
from memedesk.core.domain.meme import INTENSITIES, ROLES, TARGETS, VERDICTS, Labels
from memedesk.jobs.importing import import_paths
from memedesk.store.reporting.dataframes import load_final_values

MEME_COUNT, STEP_COUNT = 60, 170
ENTITY_NAMES = ["snails", "Gardener", "owls"]
FIELDS = ["harm", *DETAIL_FIELDS, ROLE_PREFIX]
KIND_WEIGHTS = {
    DecisionKind.DECIDE: 10,
    DecisionKind.ADJUDICATE: 3,
    DecisionKind.UNDO: 3,
    DecisionKind.SKIP: 1,
    DecisionKind.ESCALATE: 1,
}
# The roles of `build_fake_analysis`. A decision that omits one of these entities removes it.
PREDICTED_LABELS = Labels(roles=dict.fromkeys(["snails", "gardener"], EntityRole.VILLAIN))


def generate_labels(rng, verdicts=VERDICTS):
    roles = {name: rng.choice(ROLES) for name in rng.sample(ENTITY_NAMES, rng.randint(0, 3))}
    if (verdict := rng.choice(verdicts)) != Verdict.HARMFUL:
        return Labels(verdict, roles=roles)
    return Labels(verdict, rng.choice([None, *INTENSITIES]), rng.choice([None, *TARGETS]), roles)


def import_random_labels(workspace, directory, rng):
    """Return the imported labels by meme id."""
    labels_by_id = {meme_id: generate_labels(rng, [None, *VERDICTS]) for meme_id in range(1, MEME_COUNT + 1)}
    image = str(write_image(directory / "meme.png"))
    rows = [
        {"id": meme_id, "image": image, "text": f"meme {meme_id}"}
        | {"label": labels.harm, "intensity": labels.intensity, "target": labels.target}
        | {role: [name for name in labels.roles if labels.roles[name] == role] for role in ROLES}
        for meme_id, labels in labels_by_id.items()
    ]
    import_paths(workspace, [write_jsonl(directory / "manifest.jsonl", rows)])
    return labels_by_id


def record_random_decisions(workspace, rng):
    """Return each meme's active decisions, oldest first, tracked independently of the database."""
    entries = []
    for _ in range(STEP_COUNT):
        reviewer, meme_id = rng.choice(["first", "second", "third"]), rng.randint(1, MEME_COUNT)
        (kind,) = rng.choices([*KIND_WEIGHTS], [*KIND_WEIGHTS.values()])
        if kind == DecisionKind.UNDO:
            if indices := [index for index, (_, entry) in enumerate(entries) if entry.reviewer == reviewer]:
                assert undo_decision(workspace, reviewer) == entries.pop(indices[-1])[0]
        elif kind in (DecisionKind.SKIP, DecisionKind.ESCALATE):
            submit_decision(workspace, meme_id, None, reviewer, kind)
            entries.append((meme_id, Decision(kind, reviewer)))
        else:
            labels, prediction_id = generate_labels(rng), rng.choice([None, meme_id])
            submit_decision(workspace, meme_id, labels, reviewer, kind, prediction_id)
            outcome = compare_labels(labels, PREDICTED_LABELS if prediction_id else Labels())
            fields = {name: value for name, (_, value) in outcome.items() if value}
            entries.append((meme_id, Decision(kind, reviewer, fields=fields)))
    histories = defaultdict(list)
    for meme_id, decision in entries:
        histories[meme_id].append(decision)
    return histories


@pytest.mark.parametrize("seed", range(3))
def test_final_values_equal_the_label_rule_on_random_histories(workspace, tmp_path, seed):
    rng = random.Random(seed)
    imported_labels = import_random_labels(workspace, tmp_path, rng)
    complete_pending_analyses(workspace)
    histories = record_random_decisions(workspace, rng)
    final_labels = {
        meme_id: resolve_final_label(convert_to_fields(labels), histories[meme_id])
        for meme_id, labels in imported_labels.items()
    }
    expected_rows = sorted(
        (meme_id, name, field_value.value, final_label.sources[name])
        for meme_id, final_label in final_labels.items()
        for name, field_value in final_label.fields.items()
    )
    with workspace.begin_read() as connection:
        for field in FIELDS:
            rows = sorted(map(tuple, load_final_values(connection, field).to_numpy()))
            assert rows == [row for row in expected_rows if row[1].startswith(field)]
            assert rows

    # The histories must exercise every branch of the rule.
    assert {source for label in final_labels.values() for source in label.sources.values()} == set(
        LabelSource
    )
    assert REMOVED in {value for _, _, value, _ in expected_rows}
    assert {0, 1, 2, 3} <= {len(history) for history in histories.values()}
