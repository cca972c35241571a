"""Roles on templates, unlisted faces and input variants, and their latency. The last line is JSON."""

import json
import random
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from memedesk.core import Analyzer
from memedesk.core.domain.enums import EntityRole, Split
from memedesk.core.domain.known_names import PUBLIC_FIGURES
from memedesk.core.domain.meme import Labels
from memedesk.core.knowledge.conceptnet import load_starter_graph
from memedesk.core.knowledge.graph import KnowledgeGraph
from memedesk.core.roles.names import compute_match_key
from memedesk.store.formats.rows import ManifestRow
from memedesk.training.data.rendering import render_rows
from memedesk.training.evaluation.metrics import compute_macro_f1, to_percent
from memedesk.training.evaluation.roles_evaluator import RolesEvaluator, match_entities
from memedesk.training.roles.public_figures import match_public_figures
from support.datasets import ON_PROGRESS, RENDERED_DIRECTORY, SETTINGS, load_split
from support.input_variants import create_alternative_captioner, densify_graph

TEMPLATES = json.loads((Path(__file__).parent / "data" / "plain-roles.json").read_bytes())
ASSIGNMENTS_PER_TEMPLATE, TIMED_MEME_COUNT = 2, 40


def build_template_rows() -> list[ManifestRow]:
    """Fill each template with random names, and again with those names rotated between the roles."""
    rng, rows = random.Random(0), []
    for template in TEMPLATES["lines"] * ASSIGNMENTS_PER_TEMPLATE:
        template_roles = [
            role
            for role in (EntityRole.HERO, EntityRole.VILLAIN, EntityRole.VICTIM)
            if f"{{{role}}}" in template
        ]
        names = rng.sample(TEMPLATES["names"], max(2, len(template_roles)))
        for ordered_names in (names, [*names[1:], names[0]]):
            assignment = dict(zip(template_roles, ordered_names, strict=False))
            roles = {name.removeprefix("the "): role for role, name in assignment.items()}
            text = template.format_map(assignment)
            rows.append(ManifestRow("a line", text=text, labels=Labels(roles=roles)))
    return rows


def measure_template_accuracy(evaluator: RolesEvaluator, image_paths: list[Path]) -> dict[str, float]:
    """A case is correct if all of its roles are."""
    rows = build_template_rows()
    rendered_rows = render_rows(rows, image_paths, RENDERED_DIRECTORY)
    is_correct = {
        form: np.array(
            [
                assignment == row.labels.roles
                for row, assignment in zip(
                    rows, evaluator.predict_labelled_entity_roles(form_rows), strict=True
                )
            ]
        )
        for form, form_rows in (("text alone", rows), ("drawn", rendered_rows))
    }
    is_correct["both ways round"] = is_correct["text alone"].reshape(-1, 2).all(axis=1)
    is_correct["without a list"] = np.array(
        [
            {
                labelled_name: assignment[name]
                for labelled_name, name in match_entities(row.labels.roles, [*assignment], True).items()
            }
            == row.labels.roles
            for row, assignment in zip(
                rows,
                evaluator.predict_extracted_entity_roles(rows, evaluator.extract_entities(rows)),
                strict=True,
            )
        ]
    )
    return {"cases": len(rows)} | {form: to_percent(outcomes.mean()) for form, outcomes in is_correct.items()}


def count_false_figure_matches(evaluator: RolesEvaluator, rows: list[ManifestRow]) -> dict[str, int]:
    """Count the matches in the images of memes whose labels name no listed public figure."""
    figure_keys = {*map(compute_match_key, PUBLIC_FIGURES)}
    rows = [
        row for row in rows if row.path and figure_keys.isdisjoint(map(compute_match_key, row.labels.roles))
    ]
    return {
        "pictures": len(rows),
        "named": sum(
            map(bool, match_public_figures(rows, evaluator.feature_extractor, evaluator.model.config))
        ),
    }


def measure_input_variants(
    evaluator: RolesEvaluator, uncaptioned_rows: list[ManifestRow]
) -> dict[str, float]:
    feature_extractor = evaluator.feature_extractor
    captioned_rows = feature_extractor.fill_text_and_captions(uncaptioned_rows, None)
    graph = feature_extractor.graph

    def measure_macro_f1(rows: list[ManifestRow], variant_graph: KnowledgeGraph = graph) -> float:
        feature_extractor.graph = variant_graph
        assignments = zip(rows, evaluator.predict_labelled_entity_roles(rows), strict=True)
        pairs = [
            (row.labels.roles[name], role)
            for row, assignment in assignments
            for name, role in assignment.items()
        ]
        return to_percent(compute_macro_f1(*np.array(pairs).T))

    metrics = {
        "as given": measure_macro_f1(captioned_rows),
        "starter graph": measure_macro_f1(captioned_rows, load_starter_graph()),
    }
    metrics["denser graph"] = measure_macro_f1(captioned_rows, densify_graph(graph))
    metrics["no caption"] = measure_macro_f1(uncaptioned_rows)
    feature_extractor.captioner = create_alternative_captioner()
    return metrics | {
        "another captioner": measure_macro_f1(
            feature_extractor.fill_text_and_captions(uncaptioned_rows, None)
        )
    }


def measure_seconds_per_meme(rows: list[ManifestRow]) -> float:
    """Time decoding, image encoding, entity extraction and role prediction, in batches of one meme."""
    analyzer, memes = Analyzer(SETTINGS), [replace(row.meme, entities=None) for row in rows if row.path]
    analyzer.predict_roles(memes[-1])
    start = time.perf_counter()
    for meme in memes[:TIMED_MEME_COUNT]:
        analyzer.predict_roles(meme)
    return round((time.perf_counter() - start) / TIMED_MEME_COUNT, 2)


def main() -> None:
    evaluator = RolesEvaluator(SETTINGS, [], ON_PROGRESS)
    rows = [row for row in load_split("hvvmemes", Split.VALIDATION) if row.labels.roles]
    metrics = {
        "plain_cases": measure_template_accuracy(evaluator, [row.path for row in rows if row.path]),
        "strangers": count_false_figure_matches(evaluator, rows),
        "seconds_a_meme": measure_seconds_per_meme(
            evaluator.feature_extractor.fill_text_and_captions(rows, None)
        ),
        "threads": torch.get_num_threads(),
    }
    print(json.dumps(metrics), flush=True)
    print(json.dumps(metrics | {"validation_macro_f1": measure_input_variants(evaluator, rows)}))


if __name__ == "__main__":
    main()
