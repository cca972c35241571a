"""Reads and writes Label Studio tasks."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qs, quote, unquote, urlsplit

from memedesk.core.domain.meme import INTENSITIES, ROLES, TARGETS, VERDICTS, normalize_entity_name
from memedesk.store.formats.rows import (
    COLUMN_ALIASES,
    ManifestRow,
    RejectedRow,
    normalize_column_name,
    parse_record,
)

# The export column and the options of each <Choices> control.
CHOICE_CONTROLS = {
    "harm": ("label", VERDICTS),
    "intensity": ("intensity", INTENSITIES),
    "target": ("target", TARGETS),
}
PROVENANCE_COLUMNS = (
    "label_source",
    "reviewers",
    "model_seen",
    "action",
    "reasons",
    "notes",
    "guidelines_version",
)


def is_task(record: Any) -> bool:
    """Return whether a JSON record is a Label Studio task rather than a manifest row."""
    return isinstance(record, dict) and isinstance(record.get("data"), dict) and "image" not in record


def _select_results(task: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the results of the ground-truth annotations or, if there are none, of all annotations."""
    # A cancelled (skipped) annotation can still have results, which are not labels.
    annotations = [item for item in task.get("annotations") or [] if not item.get("was_cancelled")]
    annotations = [item for item in annotations if item.get("ground_truth")] or annotations
    return [result for annotation in annotations for result in annotation["result"]]


def _collect_votes(results: list[dict[str, Any]]) -> dict[tuple[str, str], dict[str, str]]:
    """Map each (column, entity key) to its distinct values, and each value to the field's display name."""
    votes: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    choices = [result for result in results if result["type"] == "choices"]
    for result in choices:
        value = ";".join(sorted(result["value"]["choices"]))
        column = normalize_column_name(result["from_name"])
        is_only_control = all(other["from_name"] == result["from_name"] for other in choices)
        if column == "harm" or (
            column not in CHOICE_CONTROLS and (is_only_control or re.search("harm|hate", value.lower()))
        ):
            column = "label"
        votes[column, ""][value] = column
    for span in (result["value"] for result in results if result["type"] == "labels"):
        for role in span["labels"]:
            votes["entities", normalize_entity_name(span["text"])].setdefault(role, span["text"])
    return votes


def read_task(location: str, task: dict[str, Any]) -> ManifestRow | RejectedRow:
    """Convert `task` to a row. A field has a label only if all of its annotators agree."""
    record = dict(task["data"])
    try:
        votes = _collect_votes(_select_results(task))
    except (KeyError, TypeError, AttributeError) as error:
        return RejectedRow(location, f"the annotation is not in Label Studio's layout ({error!r})")

    entities, disputed_fields = [], []
    for (column, _), values in votes.items():
        (value, field_name), *other_values = values.items()
        if other_values:
            disputed_fields.append(field_name)
        if column == "entities":
            entities.append({"name": field_name, "role": None if other_values else value})
        elif not other_values:
            record[column] = value
    if "label" in disputed_fields:  # Otherwise one annotator's intensity would imply a verdict.
        record = {
            name: value
            for name, value in record.items()
            if normalize_column_name(name) not in (*COLUMN_ALIASES["label"], *CHOICE_CONTROLS)
        }
    # The task id is not the meme id, or another manifest of the same images would not merge with it.
    record = {"id": record.pop("meme_id", None), "task": task.get("id")} | record
    row = parse_record(location, record | ({"entities": entities} if entities else {}))
    if isinstance(row, RejectedRow):
        return row
    warning = None
    if disputed_fields:
        warning = f"its annotators disagree, so these have no label: {', '.join(disputed_fields)}"
    return replace(row, image=row.image and _extract_url_path(row.image), warning=warning)


def _extract_url_path(url: str) -> str:
    """Return the file path in a URL such as /data/local-files/?d=images/a.png, without fetching it."""
    if not url.startswith(("/data/", "http://", "https://", "s3://", "gs://")):
        return url
    parts = urlsplit(url.replace("[", "%5B").replace("]", "%5D"))
    return parse_qs(parts.query).get("d", [unquote(parts.path).lstrip("/")])[0]


def build_task(record: dict[str, Any], image_path: str) -> dict[str, Any]:
    """Convert an export record to a task. Roles are spans on `names`, as the text may lack an entity."""
    results = [
        {"from_name": control, "to_name": "image", "type": "choices", "value": {"choices": [record[column]]}}
        for control, (column, _) in CHOICE_CONTROLS.items()
        if record[column]
    ]
    names = ""
    for entity in record["entities"]:
        span = {"start": len(names), "end": len(names) + len(entity["name"]), "text": entity["name"]}
        results.append(
            {
                "from_name": "role",
                "to_name": "names",
                "type": "labels",
                "value": span | {"labels": [entity["role"]]},
            }
        )
        names += entity["name"] + "\n"
    data = {
        "image": f"/data/local-files/?d={quote(image_path)}",
        "meme_id": record["id"],
        "text": record["text"] or "",
    }
    return {
        "data": data | {"names": names} | {column: record[column] for column in PROVENANCE_COLUMNS},
        "annotations": [{"result": results}] if results else [],
    }


def build_labelling_config() -> str:
    """Return the XML labelling configuration that matches `build_task`."""
    lines = ['<Image name="image" value="$image"/>', '<Text name="text" value="$text"/>']
    for control, (_, values) in CHOICE_CONTROLS.items():
        lines.append(f'<Choices name="{control}" toName="image" choice="single" showInline="true">')
        lines += [*(f'  <Choice value="{value}"/>' for value in values), "</Choices>"]
    lines += [
        '<Labels name="role" toName="names">',
        *(f'  <Label value="{role}"/>' for role in ROLES),
        "</Labels>",
    ]
    lines.append('<Text name="names" value="$names"/>')
    return "\n  ".join(["<View>", *lines]) + "\n</View>\n"
