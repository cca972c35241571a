"""Parses and validates one manifest record, accepting the common column and label spellings."""

import ast
import json
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from memedesk.core.domain.enums import EntityRole, Intensity, Target, Verdict
from memedesk.core.domain.meme import (
    INTENSITIES,
    MAX_ENTITIES,
    MAX_NAME_LENGTH,
    MAX_TEXT_LENGTH,
    ROLES,
    TARGETS,
    VERDICTS,
    Labels,
    Meme,
    normalize_entity_name,
)
from memedesk.core.errors import MemeDeskError
from memedesk.store.formats.limits import MAX_ROW_BYTES, ROW_TOO_LARGE_MESSAGE

# If a record has several aliases of a field, the first one is used and the others become extra columns.
COLUMN_ALIASES = {
    "image": ("image", "img", "file_name", "filename", "image_path", "image_name", "picture", "file"),
    "text": ("text", "ocr", "ocr_text", "meme_text"),
    "label": ("label", "labels"),
    **{name: (name,) for name in ("id", "caption", "intensity", "target", "entities", *ROLES)},
}
_HARMFUL_ALIASES = ("1", "1.0", "1,0", "true", "yes", "hateful")
_NOT_HARMFUL_ALIASES = (
    "0",
    "0.0",
    "0,0",
    "false",
    "no",
    "not hateful",
    "harmless",
    "non hateful",
    "non harmful",
)
VERDICT_ALIASES: dict[str, Verdict] = {
    **dict.fromkeys((Verdict.HARMFUL, *_HARMFUL_ALIASES), Verdict.HARMFUL),
    **dict.fromkeys((Verdict.NOT_HARMFUL, *_NOT_HARMFUL_ALIASES), Verdict.NOT_HARMFUL),
}
# The values that each column accepts. Enum members map to themselves, so a lookup converts a string.
_LABEL_CHOICES: dict[str, str] = {value: value for value in (*VERDICT_ALIASES, *INTENSITIES, *TARGETS)}
_INTENSITY_CHOICES: dict[str, str] = {value: value for value in (Verdict.NOT_HARMFUL, *INTENSITIES)}
_TARGET_CHOICES: dict[str, Target] = {target: target for target in TARGETS}
_ROLE_CHOICES: dict[str, EntityRole] = {role: role for role in ROLES}
_encode_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


@dataclass(frozen=True, slots=True)
class ManifestRow:
    """A valid row to import.

    Attributes:
        location: The file and line, for messages.
        image: The image reference as written in the manifest.
        path: The file that `image` resolved to.
        extra: The non-empty columns that are not in `COLUMN_ALIASES`.
    """

    location: str
    image: str | None = None
    path: Path | None = None
    id: str | None = None
    text: str | None = None
    caption: str | None = None
    entities: list[str] | None = None
    labels: Labels = field(default_factory=Labels)
    extra: dict[str, Any] = field(default_factory=dict)
    warning: str | None = None

    @property
    def meme(self) -> Meme:
        return Meme(self.path, self.text, self.caption, self.entities)

    @property
    def missing_image_message(self) -> str:
        return f"the image {self.image} was not found" if self.image else "the row names no image"


@dataclass(frozen=True, slots=True)
class RejectedRow:
    """A row, or a whole file, that cannot be imported. `cause` is shown to the user."""

    location: str
    cause: str
    id: str | None = None
    image: str | None = None


@lru_cache(1024)
def normalize_column_name(name: str) -> str:
    """Return `name` in lower case, with one underscore for each run of separators."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().lower())


@lru_cache(16)
def _match_columns(names: tuple[str, ...]) -> dict[str, str]:
    """Map each field of `COLUMN_ALIASES` to its name in `names`, which most rows of a manifest share."""
    original_names = {normalize_column_name(name): name for name in names}
    return {
        column: original_names[key]
        for column, keys in COLUMN_ALIASES.items()
        if (key := next((key for key in keys if key in original_names), None))
    }


def parse_record(location: str, record: Any) -> ManifestRow | RejectedRow:
    """Convert a JSON-compatible `record` to a row. An invalid record gives a `RejectedRow`."""
    if not isinstance(record, dict):
        return RejectedRow(location, 'the row is not an object such as {"image": "a.png"}')
    meme_id = image = None
    try:
        if len(_encode_json(record).encode()) > MAX_ROW_BYTES:
            raise MemeDeskError(ROW_TOO_LARGE_MESSAGE)
        extra = dict(record)
        cells = {column: extra.pop(name) for column, name in _match_columns(tuple(record)).items()}
        meme_id, image = (_parse_name(cells.get(column), column) for column in ("id", "image"))
        names, roles, warning = _parse_entities(cells)
        return ManifestRow(
            location,
            image=image,
            id=meme_id,
            text=_parse_text(cells.get("text"), "text"),
            caption=_parse_text(cells.get("caption"), "caption"),
            entities=names or None,
            labels=_parse_labels(cells, roles),
            extra=_parse_extra_columns(extra),
            warning=warning,
        )
    except UnicodeEncodeError:
        return RejectedRow(location, "the row holds half of a \\u surrogate pair, which is no character")
    except RecursionError:
        return RejectedRow(location, "the row's lists or objects are nested too deeply", meme_id, image)
    except MemeDeskError as error:
        return RejectedRow(location, str(error), meme_id, image)


def _parse_extra_columns(columns: dict[str, Any]) -> dict[str, Any]:
    """Return the non-empty `columns`, flattening the `extra` column that a MemeDesk export nests."""
    with suppress(KeyError, TypeError, ValueError, RecursionError):
        nested_columns = columns["extra"]
        columns = (
            columns
            | {"extra": None}
            | (json.loads(nested_columns) if isinstance(nested_columns, str) else nested_columns)
        )
    # NaN, which pandas writes for an empty cell, differs from itself and is not JSON.
    return {name: value for name, value in columns.items() if value not in (None, "") and value == value}


def _parse_text(value: Any, column: str, limit: int = MAX_TEXT_LENGTH) -> str | None:
    if isinstance(value, list | dict):
        raise MemeDeskError(f"{column} must be text, not a list or an object")
    text = "" if value is None or value != value else str(value).replace("\r\n", "\n")
    if len(text) > limit:
        raise MemeDeskError(f"{column} is longer than the limit of {limit:,} characters")
    return text if text.strip() else None


def _parse_name(value: Any, column: str, limit: int = 1000) -> str | None:
    return (_parse_text(value, column, limit) or "").strip() or None


def _parse_list(value: Any, column: str) -> list[Any]:
    """Parse a list, or a cell that holds one as JSON, as a Python literal or separated by semicolons."""
    if value is None or isinstance(value, list):
        return value or []
    text = (_parse_text(value, column) or "").strip()
    if not text.startswith("["):
        return [item for item in text.split(";") if item.strip()]
    for parse in (json.loads, ast.literal_eval):
        # Python's parser reports an overflow of its own stack as MemoryError.
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError, OverflowError):
            return list(parse(text))
    raise MemeDeskError(f"{column} starts like a list but is not one")


def _parse_choice[Choice](value: Any, column: str, choices: Mapping[str, Choice]) -> Choice | None:
    """Return the entry of `choices` for the normalized `value`, or None for an empty cell."""
    if value is None:
        return None
    key = (
        normalize_column_name(_parse_text(value, column) or "")
        .rstrip(".")
        .replace("_", " ")
        .replace("organisation", "organization")
    )
    if key and key not in choices:
        canonical_names = ", ".join(
            name for name in choices if name not in VERDICT_ALIASES or name in (*VERDICTS, "0", "1")
        )
        raise MemeDeskError(f"unknown {column} {value!r:.100}; use one of {canonical_names}")
    return choices.get(key)


def _parse_labels(cells: dict[str, Any], roles: dict[str, EntityRole]) -> Labels:
    values = [
        *(_parse_choice(item, "label", _LABEL_CHOICES) for item in _parse_list(cells.get("label"), "label")),
        _parse_choice(cells.get("intensity"), "intensity", _INTENSITY_CHOICES),
        _parse_choice(cells.get("target"), "target", _TARGET_CHOICES),
    ]
    intensities = {value for value in values if isinstance(value, Intensity)}
    targets = {value for value in values if isinstance(value, Target)}
    verdicts = {VERDICT_ALIASES[value] for value in values if value in VERDICT_ALIASES}
    if intensities:
        verdicts.add(Verdict.HARMFUL)
    if max(len(verdicts), len(intensities), len(targets)) > 1 or (
        targets and Verdict.NOT_HARMFUL in verdicts
    ):
        raise MemeDeskError(
            f"the labels contradict each other: {', '.join(dict.fromkeys(filter(None, values)))}"
        )
    return Labels(
        min(verdicts, default=None), min(intensities, default=None), min(targets, default=None), roles
    )


def _parse_entities(cells: dict[str, Any]) -> tuple[list[str], dict[str, EntityRole], str | None]:
    """Return the entity names, the unambiguous roles, and a warning about conflicting roles."""
    assignments = [
        (item.get("name"), _parse_choice(item.get("role"), "role", _ROLE_CHOICES))
        if isinstance(item, dict)
        else (item, None)
        for item in _parse_list(cells.get("entities"), "entities")
    ]
    # Sorted, because an order by role would reveal the labels to reviewers.
    assignments += sorted(
        ((name, role) for role in ROLES for name in _parse_list(cells.get(role), role)), key=str
    )
    first_spellings: dict[str, str] = {}
    roles_by_name: dict[str, set[EntityRole]] = {}
    for value, role in assignments:
        if name := _parse_name(value, "an entity's name", MAX_NAME_LENGTH):
            name = first_spellings.setdefault(normalize_entity_name(name), name)
            roles_by_name.setdefault(name, set()).update([role] if role else [])
    if len(roles_by_name) > MAX_ENTITIES:
        raise MemeDeskError(f"there are more than the limit of {MAX_ENTITIES} entities")
    conflicts = [name for name, roles in roles_by_name.items() if len(roles) > 1]
    warning = f"listed under two roles, so left without one: {', '.join(conflicts)}" if conflicts else None
    unique_roles = {name: min(roles) for name, roles in roles_by_name.items() if len(roles) == 1}
    return list(roles_by_name), unique_roles, warning
