"""Synthetic texts from model-written templates. Any name fills any slot, so names predict nothing."""

import json
import random
import re

from memedesk.assets import ASSETS
from memedesk.core.domain.enums import EntityRole, Verdict
from memedesk.core.domain.meme import ROLES, Labels
from memedesk.store.formats.rows import ManifestRow

TEMPLATE_DATA = json.loads((ASSETS / "synthetic-lines.json").read_bytes())
VERB_FORMS = {"one": {"is": "is", "has": "has"}, "many": {"is": "are", "has": "have"}}
OTHER_ROLE_TEMPLATES = [
    template for template in TEMPLATE_DATA["roles"] if re.findall("{(.*?)}", template) == [EntityRole.OTHER]
]
SYNTHETIC_SOURCE = "made up"


def generate_harm_rows(count: int, seed: int) -> list[ManifestRow]:
    """Return `count` text rows, of which about 30% are harmful."""
    rng, rows = random.Random(seed), []
    for _ in range(count):
        (kind,) = rng.choices(["friendly", "neutral", "everyday", "hostile"], [3, 3.2, 0.8, 3])
        number = rng.choice(["one", "one", "many"])
        sentences = rng.sample(TEMPLATE_DATA[kind], rng.choice([1, 1, 1, 2]))
        # Add everyday sentences to both classes, or they would predict the harmless class.
        if rng.random() < 0.2:
            sentences.insert(rng.randrange(2), rng.choice(TEMPLATE_DATA["everyday"]))
        names = {"name": rng.choice(TEMPLATE_DATA[number]), "other": rng.choice(TEMPLATE_DATA["one"])}
        text = _add_text_noise(_join_sentences(sentences, rng).format(**names, **VERB_FORMS[number]), rng)
        verdict = Verdict.HARMFUL if kind == "hostile" else Verdict.NOT_HARMFUL
        rows.append(ManifestRow(SYNTHETIC_SOURCE, text=text, labels=Labels(verdict)))
    return rows


def _add_text_noise(text: str, rng: random.Random) -> str:
    """Imitate meme text, so that clean punctuation and spacing do not identify synthetic rows."""
    if rng.random() < 0.3:
        text = text.replace(",", "").replace(":", "")
    if rng.random() < 0.12:
        text = re.sub(" ", lambda _: rng.choice(["", " ", " "]), text)  # OCR drops spaces.
    return f"{text} {rng.choice(TEMPLATE_DATA['trimmings'])}" if rng.random() < 0.12 else text


def generate_role_rows(count: int, seed: int) -> list[ManifestRow]:
    """Return `count` text rows, labelled with the role of each name in the text."""
    rng, rows = random.Random(seed), []
    for _ in range(count):
        names = rng.sample(TEMPLATE_DATA["one"] + TEMPLATE_DATA["many"], 4)
        names_by_role = dict(zip(ROLES, names, strict=True))
        template = _join_sentences(rng.sample(TEMPLATE_DATA["roles"], rng.choice([1, 1, 1, 2])), rng)
        if "{other}" not in template and rng.random() < 0.2:
            template = _join_sentences(rng.sample([template, rng.choice(OTHER_ROLE_TEMPLATES)], 2), rng)
        roles = {
            name.removeprefix("the "): role
            for role, name in names_by_role.items()
            if f"{{{role}}}" in template
        }
        rows.append(
            ManifestRow(
                SYNTHETIC_SOURCE,
                text=template.format(**names_by_role),
                entities=list(roles),
                labels=Labels(roles=roles),
            )
        )
    return rows


def _join_sentences(sentences: list[str], rng: random.Random) -> str:
    return rng.choice([". ", " ", "! "]).join(sentences) + rng.choice(["", "", ".", "!"])
