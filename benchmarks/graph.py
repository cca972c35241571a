"""Installing a synthetic ConceptNet of the official size and skew, and building working graphs from it.

The last line is JSON.
"""

import gzip
import json
import random
import resource
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from memedesk.core import Settings
from memedesk.core.knowledge.conceptnet import ConceptNet
from memedesk.core.runtime.files import write_file_atomically
from support.synthetic_data import generate_sentence, get_vocabulary
from support.timing import (
    CACHE_DIRECTORY,
    log_metrics,
    measure_median_ms,
    round_metrics,
    scale_count,
    time_call,
)

ENGLISH_ROW_COUNT = scale_count(3_423_004)
CONCEPT_COUNT = scale_count(1_200_000, minimum=40_000)
MEME_COUNT = scale_count(10, minimum=3)
OTHER_LANGUAGES = "de es fi fr it ja ru pt zh".split()
# After each relation's English rows come nine times as many in other languages.
RELATIONS = "RelatedTo FormOf DerivedFrom HasContext IsA Synonym UsedFor SimilarTo AtLocation Antonym".split()
METADATA_TEMPLATE = (
    '{{"dataset": "/d/wiktionary/{0}", "license": "cc:by-sa/4.0", "sources": [{{"contributor": '
    '"/s/resource/wiktionary/{0}", "process": "/s/process/wikiparsec/2"}}], "weight": {1}}}'
)


def _compress_rows(relation: str, pairs: Iterable[tuple[str, str]], rng: random.Random) -> bytes:
    """Rows are sorted as in the official dump, since the compression ratio depends on their order."""
    weights = (1.0,) * 8 + (2.0, 0.5)
    lines = (
        f"/a/[/r/{relation}/,{start}/,{end}/]\t/r/{relation}\t{start}\t{end}\t"
        f"{METADATA_TEMPLATE.format(start[3:5], rng.choice(weights))}\n"
        for start, end in sorted(pairs)
    )
    return gzip.compress("".join(lines).encode(), 6)


def write_dump(path: Path) -> None:
    rng, numpy_rng, words = random.Random(0), np.random.default_rng(0), get_vocabulary()
    names = words + ["_".join(rng.choices(words, k=2)) for _ in range(CONCEPT_COUNT - len(words))]
    # The most frequent words are hubs, with over 10,000 neighbours.
    frequencies = 1 / (np.arange(CONCEPT_COUNT) + 20)
    rows_per_relation = ENGLISH_ROW_COUNT // len(RELATIONS)

    def sample_pairs(start_language: str, end_language: str) -> list[tuple[str, str]]:
        ends = numpy_rng.choice(CONCEPT_COUNT, rows_per_relation, p=frequencies / frequencies.sum())
        index_pairs = zip(
            numpy_rng.integers(CONCEPT_COUNT, size=rows_per_relation).tolist(), ends.tolist(), strict=True
        )
        return [
            (f"/c/{start_language}/{names[start]}/n", f"/c/{end_language}/{names[end]}")
            for start, end in index_pairs
        ]

    # Every relation reuses these rows. A third of them end in an English concept.
    other_language_rows = b"".join(
        _compress_rows("Synonym", sample_pairs(language, language if index % 3 else "en"), rng)
        for index, language in enumerate(OTHER_LANGUAGES)
    )
    with write_file_atomically(path) as staging_path, staging_path.open("wb") as file:
        file.writelines(
            _compress_rows(relation, sample_pairs("en", "en"), rng) + other_language_rows
            for relation in RELATIONS
        )


def count_decompressed_bytes(path: Path) -> int:
    with gzip.open(path) as file:
        return sum(map(len, iter(lambda: file.read(2**20), b"")))


def measure_install(settings: Settings) -> dict[str, float]:
    seconds = time_call(ConceptNet(settings).install)[0]
    return {"install_s": seconds, "install_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20}


def measure_working_graphs(settings: Settings) -> dict[str, float]:
    from memedesk.core.encoders.sentences import SentenceEmbedder
    from memedesk.core.knowledge.working_graph import WorkingGraphBuilder
    from memedesk.core.scorers.kidvlm.config import KidVlmConfig

    load_seconds, graph = time_call(ConceptNet(settings).load_graph)
    metrics = {"open_s": load_seconds, "concepts": len(graph.concepts), "edges": len(graph.others) // 2}
    metrics["largest_hub"] = int(np.diff(graph.offsets).max())
    embedder, rng = SentenceEmbedder(KidVlmConfig.embedder, settings.cache), random.Random(2)
    memes = [(generate_sentence(rng), generate_sentence(rng), graph) for _ in range(MEME_COUNT)]
    for hops in (1, 2):
        build_graph = WorkingGraphBuilder(embedder, KidVlmConfig.nodes, hops).build_graph
        for name in (f"hop{hops}_unembedded_ms", f"hop{hops}_ms"):
            metrics[name] = measure_median_ms(lambda meme, build_graph=build_graph: build_graph(*meme), memes)
    return metrics


def main() -> None:
    dump_path = CACHE_DIRECTORY / f"conceptnet-{ENGLISH_ROW_COUNT}.csv.gz"
    if not dump_path.exists():
        with ProcessPoolExecutor(1) as executor:  # The installer would inherit this process's peak RSS.
            executor.submit(write_dump, dump_path).result()
    seconds, byte_count = time_call(count_decompressed_bytes, dump_path)
    metrics = {
        "packed_mb": dump_path.stat().st_size / 1e6,
        "unpacked_gb": byte_count / 1e9,
        "decompress_s": seconds,
    }
    with TemporaryDirectory() as temporary_directory:
        settings = Settings(conceptnet=str(dump_path), cache=Path(temporary_directory))
        with ProcessPoolExecutor(1, get_context("spawn")) as executor:
            metrics |= executor.submit(measure_install, settings).result()
        log_metrics("install", metrics)
        metrics |= {"install_ratio": metrics["install_s"] / seconds} | measure_working_graphs(settings)
    print(json.dumps(round_metrics(metrics)))


if __name__ == "__main__":
    main()
