from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st
from memedesk.core.domain.labels import Decision, compare_labels, convert_to_fields, resolve_final_label
from memedesk.core.domain.meme import INTENSITIES, ROLES, TARGETS, VERDICTS, Labels
from memedesk.core.domain.routing import derive_review_state

roles = st.dictionaries(st.sampled_from(["cat", "dog", "snail"]), st.sampled_from(ROLES))
label_strategy = st.builds(Labels, st.just("not harmful"), roles=roles) | st.builds(
    Labels,
    st.just("harmful"),
    st.sampled_from([None, *INTENSITIES]),
    st.sampled_from([None, *TARGETS]),
    roles,
)


def build_decision(labels, reviewer="first", kind="decide", prediction=None):
    outcome = compare_labels(labels, prediction or Labels())
    fields = {name: value for name, (_, value) in outcome.items() if value}
    changed = {name for name, (status, _) in outcome.items() if status == "changed"}
    return Decision(kind, reviewer, model="v1" if prediction else None, fields=fields, changed=changed)


history_strategy = st.lists(
    st.builds(
        build_decision, label_strategy, st.sampled_from("abc"), st.sampled_from(["decide", "adjudicate"])
    )
)


@given(label_strategy)
def test_imported_label_is_final_without_a_decision(imported):
    final = resolve_final_label(convert_to_fields(imported), [Decision("escalate", "first")])
    assert (final.labels, final.corrected, set(final.sources.values())) == (imported, {}, {"imported"})


@given(label_strategy, label_strategy, label_strategy)
def test_latest_decision_of_a_reviewer_is_final(earlier, labels, prediction):
    final = resolve_final_label({}, [build_decision(earlier), build_decision(labels, prediction=prediction)])
    assert final.labels == labels


@given(label_strategy, label_strategy, label_strategy)
def test_decision_is_a_correction_only_if_it_differs_from_the_prediction(earlier, labels, prediction):
    final = resolve_final_label({}, [build_decision(earlier), build_decision(labels, prediction=prediction)])
    differs = any(
        getattr(labels, name) not in (None, getattr(prediction, name))
        for name in ("harm", "intensity", "target", "roles")
    )
    assert ("prediction" in final.corrected) == differs


@given(label_strategy, history_strategy, label_strategy)
def test_adjudication_overrides_every_field_that_it_sets(imported, history, adjudicated_labels):
    final = resolve_final_label(
        convert_to_fields(imported), [*history, build_decision(adjudicated_labels, "lead", "adjudicate")]
    )
    assert convert_to_fields(adjudicated_labels).items() <= convert_to_fields(final.labels).items()


@given(label_strategy, label_strategy, label_strategy)
def test_disputed_field_has_no_label(imported, first, second):
    final = convert_to_fields(
        resolve_final_label(
            convert_to_fields(imported), [build_decision(first, "a"), build_decision(second, "b")]
        ).labels
    )
    for name in convert_to_fields(first).keys() & convert_to_fields(second).keys():
        assert final.get(name) == (
            convert_to_fields(first)[name]
            if convert_to_fields(first)[name] == convert_to_fields(second)[name]
            else None
        )


@given(label_strategy, history_strategy)
def test_intensity_and_target_require_a_harmful_verdict(imported, history):
    labels = resolve_final_label(convert_to_fields(imported), history).labels
    assert labels.harm in (None, *VERDICTS)
    assert labels.harm == "harmful" or (labels.intensity, labels.target) == (None, None)


@given(history_strategy, st.booleans())
def test_dispute_stays_escalated_until_adjudicated(history, is_sampled):
    state, is_adjudicated = (
        derive_review_state(history, is_sampled),
        any(entry.kind == "adjudicate" for entry in history),
    )
    assert (state == "escalated") == (resolve_final_label({}, history).is_disputed and not is_adjudicated)
    assert (state == "open") == (not history)
    assert (state == "second") == (
        is_sampled and not is_adjudicated and len({entry.reviewer for entry in history}) == 1
    )
    assert derive_review_state([*history, Decision("escalate", "a")], is_sampled) == "escalated"


action_strategy = st.sampled_from([None, "keep", "remove"])


@given(action_strategy, action_strategy, action_strategy, st.sampled_from(VERDICTS))
def test_action_comes_from_the_adjudication_or_else_the_agreeing_reviewers(
    first, second, adjudicated_action, verdict
):
    reviews = [
        replace(build_decision(Labels("harmful"), name), action=action)
        for name, action in (("a", first), ("b", second))
    ]
    is_disputed = bool(first and second and first != second)
    agreed_action = None if is_disputed else first or second
    assert (resolve_final_label({}, reviews).action, resolve_final_label({}, reviews).is_disputed) == (
        agreed_action,
        is_disputed,
    )
    final = resolve_final_label(
        {},
        [*reviews, replace(build_decision(Labels(verdict), "lead", "adjudicate"), action=adjudicated_action)],
    )
    assert final.action == (adjudicated_action or (agreed_action if verdict == "harmful" else None))


def test_removed_entity_overrides_its_imported_role():
    imported = Labels("harmful", roles={"Cat": "hero", "unseen": "victim"})
    final = resolve_final_label(
        convert_to_fields(imported),
        [build_decision(Labels("harmful"), prediction=Labels("harmful", roles={"cat": "other"}))],
    )
    assert final.labels.roles == {"unseen": "victim"}
    assert final.corrected == {"prediction": ["role:cat"], "imported": ["role:cat"]}
