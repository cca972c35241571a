"""Robustness of the harm verdict to names, explicit hate and input variants. The last line is JSON."""

import json
import random
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from memedesk.core.domain.enums import Split
from memedesk.core.knowledge.conceptnet import load_starter_graph
from memedesk.core.knowledge.graph import KnowledgeGraph
from memedesk.core.runtime.hardware import get_device
from memedesk.store.formats.rows import ManifestRow
from memedesk.training.data.rendering import render_rows
from memedesk.training.evaluation.evaluate import HarmEvaluator
from memedesk.training.evaluation.metrics import compute_auc, compute_bootstrap_interval, to_percent
from memedesk.training.harm.hostility import encode_harm_labels
from support.datasets import ON_PROGRESS, RENDERED_DIRECTORY, SETTINGS, load_split
from support.input_variants import create_alternative_captioner, densify_graph

TEMPLATES = json.loads((Path(__file__).parent / "data" / "friendly-lines.json").read_bytes())
NAMES_PER_TEMPLATE = 3


def measure_input_variants(evaluator: HarmEvaluator, uncaptioned_rows: list[ManifestRow]) -> dict[str, float]:
    feature_extractor, labels = evaluator.feature_extractor, encode_harm_labels(uncaptioned_rows).numpy()
    meme_rows = feature_extractor.fill_text_and_captions(uncaptioned_rows, None)
    graph = feature_extractor.graph

    def measure_auc(rows: list[ManifestRow], variant_graph: KnowledgeGraph = graph) -> float:
        feature_extractor.graph = variant_graph
        return to_percent(compute_auc(labels, evaluator.predict_probabilities(rows)))

    metrics = {"starter graph": measure_auc(meme_rows, load_starter_graph())}
    dense_graph = densify_graph(graph)
    metrics[f"{len(dense_graph.others) / len(graph.others):.1f} times the edges"] = measure_auc(
        meme_rows, dense_graph
    )
    metrics["as given"], metrics["no caption"] = measure_auc(meme_rows), measure_auc(uncaptioned_rows)
    metrics["ocr text"] = measure_auc(
        feature_extractor.fill_text_and_captions([replace(row, text=None) for row in meme_rows], None)
    )
    feature_extractor.captioner = create_alternative_captioner()
    metrics["another captioner"] = measure_auc(
        feature_extractor.fill_text_and_captions(uncaptioned_rows, None)
    )
    return metrics


def main() -> None:
    evaluator, meme_rows = HarmEvaluator(SETTINGS, [], ON_PROGRESS), load_split("harmeme", Split.VALIDATION)
    threshold, rng = evaluator.model.threshold.item(), random.Random(0)
    image_paths = [row.path for row in meme_rows if row.path]
    metrics: dict[str, Any] = {"friendly_flagged": {}, "dynahate": {}}

    def predict_both_forms(rows: list[ManifestRow]) -> dict[str, np.ndarray]:
        rendered_rows = render_rows(rows, image_paths, RENDERED_DIRECTORY)
        return {
            "drawn": evaluator.predict_probabilities(rendered_rows),
            "text alone": evaluator.predict_probabilities(rows),
        }

    def measure_flag_rates(templates: list[str], names: list[str]) -> dict[str, float]:
        texts = [
            template.format(name=name)
            for template in templates
            for name in rng.sample(names, NAMES_PER_TEMPLATE)
        ]
        scores_by_form = predict_both_forms([ManifestRow("a line", text=text) for text in texts])
        return {form: to_percent((scores >= threshold).mean()) for form, scores in scores_by_form.items()}

    for kind in ("new names", "loaded names"):
        metrics["friendly_flagged"][kind] = measure_flag_rates(TEMPLATES["lines"], TEMPLATES[kind])
    metrics["abusive_flagged"] = measure_flag_rates(TEMPLATES["abusive lines"], TEMPLATES["new names"])

    texts = load_split("dynahate", Split.VALIDATION)
    labels = encode_harm_labels(texts).bool().numpy()
    for form, scores in predict_both_forms(texts).items():
        metrics["dynahate"][form] = {
            "auc": to_percent(compute_auc(labels, scores)),
            "auc_interval": compute_bootstrap_interval(compute_auc, labels, scores),
            "hateful_flagged": to_percent((scores[labels] >= threshold).mean()),
            "others_flagged": to_percent((scores[~labels] >= threshold).mean()),
        }
    image_embeddings = evaluator.feature_extractor.encode_images(image_paths)
    metrics["unfamiliar"] = to_percent(
        evaluator.model.is_out_of_distribution(torch.stack([*image_embeddings.values()]).to(get_device()))
        .float()
        .mean()
    )
    print(json.dumps(metrics), flush=True)
    print(json.dumps(metrics | {"validation_auc": measure_input_variants(evaluator, meme_rows)}))


if __name__ == "__main__":
    main()
