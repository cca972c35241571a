"""The one rule that gives a meme's final label, field by field."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from memedesk.core.domain.enums import (
    DecisionKind,
    EntityRole,
    FieldStatus,
    Intensity,
    LabelSource,
    Target,
    Verdict,
)
from memedesk.core.domain.meme import Labels, normalize_entity_name

REMOVED, ROLE_PREFIX = "removed", "role:"
DETAIL_FIELDS = ("intensity", "target")


class FieldValue(NamedTuple):
    value: str
    entity: str | None = None  # the name as spelt, for a role


Fields = dict[str, FieldValue]


def get_role_field(name: str) -> str:
    """Return `ROLE_PREFIX` plus the normalized `name`, so that case and spacing do not matter."""
    return ROLE_PREFIX + normalize_entity_name(name)


def convert_to_fields(labels: Labels) -> Fields:
    """Flatten `labels` to one entry per labelled field, with roles under `get_role_field`."""
    values = {"harm": labels.harm, "intensity": labels.intensity, "target": labels.target}
    fields = {name: FieldValue(value) for name, value in values.items() if value}
    return fields | {get_role_field(name): FieldValue(role, name) for name, role in labels.roles.items()}


def convert_to_labels(fields: Fields) -> Labels:
    """Invert `convert_to_fields`, omitting removed entities."""
    harm, intensity, target = (fields.get(name) for name in ("harm", *DETAIL_FIELDS))
    return Labels(
        Verdict(harm.value) if harm else None,
        Intensity(intensity.value) if intensity else None,
        Target(target.value) if target else None,
        {entity: EntityRole(value) for value, entity in fields.values() if entity and value != REMOVED},
    )


def compare_labels(submitted: Labels, displayed: Labels) -> dict[str, tuple[FieldStatus, FieldValue | None]]:
    """Return each field's status relative to `displayed`, and its value unless that is unset."""
    submitted_fields, displayed_fields = convert_to_fields(submitted), convert_to_fields(displayed)
    removed_fields = {
        name: FieldValue(REMOVED, old.entity) for name, old in displayed_fields.items() if old.entity
    }
    statuses: dict[str, tuple[FieldStatus, FieldValue | None]] = dict.fromkeys(
        ("harm", *DETAIL_FIELDS), (FieldStatus.UNSET, None)
    )
    for name, new in (removed_fields | submitted_fields).items():
        is_accepted = name in displayed_fields and displayed_fields[name].value == new.value
        statuses[name] = (FieldStatus.ACCEPTED if is_accepted else FieldStatus.CHANGED, new)
    return statuses


@dataclass(frozen=True)
class Decision:
    """A decision that has not been undone. `fields` omits unset fields."""

    kind: DecisionKind
    reviewer: str
    created_at: str = ""
    model: str | None = None  # of the displayed prediction, if there was one
    fields: Fields = field(default_factory=dict)
    changed: set[str] = field(default_factory=set)
    note: str | None = None
    reason: str | None = None
    action: str | None = None
    policy: int | None = None  # the displayed policy's version
    is_propagated: bool = False  # propagated from a decision on a duplicate


@dataclass(frozen=True)
class FinalLabel:
    """The result of `resolve_final_label`. A disputed field is in `sources` but not in `fields`."""

    fields: Fields
    sources: dict[str, LabelSource]  # by field name
    corrected: dict[str, list[str]]  # the fields that differ from the "prediction" and from the "imported"
    effective_decisions: list[Decision]  # those that count

    @cached_property
    def labels(self) -> Labels:
        return convert_to_labels(self.fields)

    def _collect_values(self, get_value: Callable[[Decision], str | None]) -> set[str]:
        """Return the adjudicator's value, or else those of the reviewers who gave the final verdict."""
        for kind in (DecisionKind.ADJUDICATE, DecisionKind.DECIDE):
            values = {
                value
                for decision in self.effective_decisions
                if decision.kind == kind
                and decision.fields["harm"].value == self.labels.harm
                and (value := get_value(decision))
            }
            if values:
                return values
        return set()

    @property
    def _actions(self) -> set[str]:
        return self._collect_values(lambda decision: decision.action)

    @property
    def action(self) -> str | None:
        """The agreed moderation action, or None."""
        actions = self._actions
        return actions.pop() if len(actions) == 1 else None

    @property
    def reasons(self) -> list[str]:
        return sorted(self._collect_values(lambda decision: decision.reason))

    @property
    def notes(self) -> list[str]:
        return [decision.note for decision in self.effective_decisions if decision.note]

    @property
    def is_disputed(self) -> bool:
        return LabelSource.DISPUTED in self.sources.values() or len(self._actions) > 1


def resolve_final_label(imported: Mapping[str, FieldValue], history: Sequence[Decision]) -> FinalLabel:
    """Resolve each field: by adjudication, else by the reviewers' agreement, else by the imported value.

    `history` is oldest first. Only the last adjudication and each reviewer's last decision count.
    """
    adjudication = [decision for decision in history if decision.kind == DecisionKind.ADJUDICATE][-1:]
    reviews = list(
        {decision.reviewer: decision for decision in history if decision.kind == DecisionKind.DECIDE}.values()
    )
    names = dict.fromkeys(
        ["harm", *(name for decision in adjudication + reviews for name in decision.fields), *imported]
    )
    final: Fields = {}
    sources: dict[str, LabelSource] = {}
    corrected: dict[str, list[str]] = {}
    for name in names:
        if name in DETAIL_FIELDS and final.get("harm") != FieldValue(Verdict.HARMFUL):
            continue
        adjudicators = [decision for decision in adjudication if name in decision.fields]
        voters = adjudicators or [decision for decision in reviews if name in decision.fields]
        if len({voter.fields[name].value for voter in voters}) > 1:
            sources[name] = LabelSource.DISPUTED
        elif voters:
            final[name] = voters[0].fields[name]
            sources[name] = LabelSource.ADJUDICATED if adjudicators else LabelSource.DECIDED
            if any(voter.model and name in voter.changed for voter in voters):
                corrected.setdefault("prediction", []).append(name)
            if name in imported and imported[name].value != final[name].value:
                corrected.setdefault("imported", []).append(name)
        elif name in imported:
            final[name], sources[name] = imported[name], LabelSource.IMPORTED
    return FinalLabel(final, sources, corrected, reviews + adjudication)
