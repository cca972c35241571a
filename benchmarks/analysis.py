"""Time from a file to a stored, explained prediction, against an unoptimised pipeline. The last line is JSON.

Each precision runs in its own process, with an empty concept embedding cache.
"""

import json
import os
import random
import resource
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from memedesk.assets import ASSETS
from memedesk.core import Meme
from memedesk.core.analyzer import BATCH_SIZE, Analysis, Analyzer, load_meme_image
from memedesk.core.captions import SMALL, create_captioner
from memedesk.core.domain.enums import AnalysisState, Split, Verdict
from memedesk.core.roles.entity_extractor import ExtractionInput
from memedesk.core.runtime.hardware import get_inference_dtype
from memedesk.core.scorers.kidvlm.scorer import KidVlmScorer
from memedesk.explain import Attributor, Change, explain, what_if
from memedesk.jobs.importing import import_paths
from memedesk.jobs.worker.batch_processor import BatchProcessor
from memedesk.store.analysis.queue import AnalysisQueue
from memedesk.store.analysis.scheduling import LOOKAHEAD_COUNT, MAX_SMALL_IMPORT_SIZE, schedule_for_reviewers
from memedesk.store.workspace import Workspace
from memedesk.training.evaluation.metrics import compute_auc, compute_macro_f1
from support.datasets import SETTINGS, load_split
from support.timing import Metrics, log_metrics, measure_median_ms, round_metrics, scale_count, time_call

ENLARGED_SIZE = 1600
BASELINE_MEME_COUNT, INTERACTIVE_MEME_COUNT = scale_count(6), scale_count(3)
WARM_UP_MEME = Meme(ASSETS / "demo" / "01-snails.webp")
Stage = Callable[[Analyzer, Path], Metrics]


def sample_memes(directory: Path) -> list[Meme]:
    """Return HarMeme validation memes with texts. Most are thumbnails, so every second one is enlarged."""
    rows = random.Random(0).sample(load_split("harmeme", Split.VALIDATION), 2 * MAX_SMALL_IMPORT_SIZE)
    memes = [Meme(row.path, row.text) for row in rows]
    for index in range(0, len(memes), 2):
        image, path = load_meme_image(memes[index]), directory / f"{index}.jpg"
        assert image
        image.resize([ENLARGED_SIZE * length // max(image.size) for length in image.size]).save(path)
        memes[index] = replace(memes[index], image=path)
    return memes


def measure_worker(analyzer: Analyzer, directory: Path, meme_count: int) -> Metrics:
    """Time the start of a large import: provisional verdicts, then `meme_count` full analyses."""
    lines = (json.dumps({"image": str(meme.image), "text": meme.text}) for meme in sample_memes(directory))
    (directory / "memes.jsonl").write_text("\n".join(lines))
    import_paths(workspace := Workspace(directory / "workspace"), [directory / "memes.jsonl"])
    processor = BatchProcessor(analyzer, queue := AnalysisQueue(workspace))
    explain(processor.attributor, analyzer.analyze([WARM_UP_MEME])[0])
    analyze, total_seconds = analyzer.analyze, defaultdict[str, float](float)

    def analyze_with_timing(memes: Sequence[Meme]) -> list[Analysis]:
        seconds, analyses = time_call(analyze, memes)
        total_seconds["predict"] += seconds
        return analyses

    def process_next_batch() -> str:
        with queue.claim_batch(BATCH_SIZE, schedule_for_reviewers) as batch:
            assert processor.process_batch(batch)[1] == 0
        return "provisional" if batch.is_provisional else "full"

    analyzer.analyze = analyze_with_timing
    while (done_count := queue.count_memes(AnalysisState.DONE)) < meme_count:
        seconds, batch_kind = time_call(process_next_batch)
        total_seconds[batch_kind] += seconds
    verdict_count = queue.count_memes(AnalysisState.DONE, AnalysisState.PROVISIONAL)
    return {
        "first_verdicts_per_s": verdict_count / total_seconds["provisional"],
        "predict_s": total_seconds["predict"] / done_count,
        "meme_s": total_seconds["full"] / done_count,
        "worker_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    }


def measure_interactive_requests(analyzer: Analyzer, directory: Path) -> Metrics:
    """Time the requests that block a user, and OCR."""
    memes = [replace(meme, caption="A man.", entities=["china"]) for meme in sample_memes(directory)]
    memes, attributor = memes[:INTERACTIVE_MEME_COUNT], Attributor(analyzer)
    change = Change(caption="A garden.", masks=((0, 0, 1, 0.2),))
    return {
        "ocr_ms": measure_median_ms(analyzer.ocr.extract_text, [*map(load_meme_image, memes)]),
        "role_explanation_ms": measure_median_ms(
            lambda analysis: explain(attributor, analysis, "china"), analyzer.analyze(memes)
        ),
        "added_entity_ms": measure_median_ms(analyzer.predict_roles, memes),
        "what_if_ms": measure_median_ms(lambda meme: what_if(analyzer, meme, change), memes),
    }


def measure_accuracy(analyzer: Analyzer) -> Metrics:
    """Evaluate on the validation splits, without captions, so that every precision has the same input."""
    rows = load_split("harmeme", Split.VALIDATION)
    rows = random.Random(0).sample(rows, scale_count(len(rows), minimum=8))
    predictions = analyzer.predict([Meme(row.path, row.text, "", ()) for row in rows])
    probabilities = [prediction.harm.probability for prediction in predictions]
    verdicts = [prediction.harm.label for prediction in predictions]
    labels = np.array([row.labels.harm == Verdict.HARMFUL for row in rows])
    role_rows = [row for row in load_split("hvvmemes", Split.VALIDATION) if row.text and row.labels.roles]
    role_pairs = [
        (row.labels.roles[entity.name], entity.role)
        for row in role_rows[: scale_count(len(role_rows))]
        for entity in analyzer.predict_roles(Meme(None, row.text, "", [*row.labels.roles]))
    ]
    return {
        "probabilities": probabilities,
        "verdicts": verdicts,
        "auc": 100 * float(compute_auc(labels, np.array(probabilities))),
        "macro_f1": 100 * compute_macro_f1(labels, np.array(verdicts) == Verdict.HARMFUL),
        "roles_macro_f1": 100 * compute_macro_f1(*np.array(role_pairs).T),
    }


def measure_unoptimised(analyzer: Analyzer, directory: Path) -> Metrics:
    """Time batches of one meme, with the published captioner, no concept cache and a pass per entity."""
    assert isinstance(analyzer.scorer, KidVlmScorer)
    embedder, role_predictor = analyzer.scorer.encoder.embedder, analyzer.role_predictor
    embedder.embed_concepts = lambda concepts: embedder.embed_sentences(concepts)
    analyzer.captioner = create_captioner(SETTINGS.model_copy(update={"caption_model": SMALL}))
    attributor = Attributor(analyzer)

    @torch.no_grad()
    def analyze_meme(meme: Meme) -> Analysis:
        (analysis,) = analyzer.analyze([replace(meme, entities=())])
        prediction, patches = analysis.prediction, analysis.patches[role_predictor.clip]
        texts = ExtractionInput(prediction.text, prediction.caption, prediction.pictured)
        (names,) = role_predictor.extractor.extract_entities([texts], (), role_predictor.extractor_embedder)
        for name in names:
            role_input = role_predictor.build_input(*texts, [name], patches, analysis.graph)
            role_predictor.model(role_predictor.model.build_batch([role_input]))
        return analysis

    analyze_meme(replace(WARM_UP_MEME, text="snails"))
    memes = sample_memes(directory)[:BASELINE_MEME_COUNT]
    durations, analyses = zip(*(time_call(analyze_meme, meme) for meme in memes), strict=True)
    predict_seconds = statistics.mean(durations)
    # One meme suffices: the duration of the method's 50 passes does not depend on the image.
    explain_seconds = time_call(explain, attributor, analyses[0], None, "pixel_gradients")[0]
    return {"predict_s": predict_seconds, "meme_s": predict_seconds + explain_seconds}


def run_default_stage(analyzer: Analyzer, directory: Path) -> Metrics:
    metrics = {"precision": str(get_inference_dtype()), "threads": torch.get_num_threads()}
    metrics |= measure_worker(analyzer, directory, scale_count(LOOKAHEAD_COUNT))
    return metrics | measure_interactive_requests(analyzer, directory) | measure_accuracy(analyzer)


def run_no_half_stage(analyzer: Analyzer, directory: Path) -> Metrics:
    return measure_worker(analyzer, directory, scale_count(LOOKAHEAD_COUNT // 2))


def run_baseline_stage(analyzer: Analyzer, directory: Path) -> Metrics:
    return measure_accuracy(analyzer) | measure_unoptimised(analyzer, directory)


def run_with_empty_cache(precision: str, stage: Stage) -> Metrics:
    os.environ["MEMEDESK_PRECISION"] = precision
    with TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        (directory / "conceptnet").symlink_to(SETTINGS.cache / "conceptnet")
        return stage(Analyzer(SETTINGS.model_copy(update={"cache": directory})), directory)


def run_in_subprocess(precision: str, stage: Stage) -> Metrics:
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        return log_metrics(precision, executor.submit(run_with_empty_cache, precision, stage).result())


def main() -> None:
    default = run_in_subprocess("auto", run_default_stage)
    no_half = run_in_subprocess("no-half", run_no_half_stage)
    baseline = run_in_subprocess("fp32", run_baseline_stage)
    default["verdicts_changed"] = int(np.not_equal(default.pop("verdicts"), baseline.pop("verdicts")).sum())
    differences = np.subtract(default.pop("probabilities"), baseline.pop("probabilities"))
    default["largest_gap_points"] = 100 * float(np.abs(differences).max())
    for metrics in (default, no_half):
        metrics["speedup"] = baseline["meme_s"] / metrics["meme_s"]
        metrics["speedup_predict"] = baseline["predict_s"] / metrics["predict_s"]
    print(
        json.dumps(
            round_metrics(default) | {"no_half": round_metrics(no_half), "plain": round_metrics(baseline)}
        )
    )


if __name__ == "__main__":
    main()
