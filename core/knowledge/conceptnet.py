"""The active graph: the configured ConceptNet once it is installed, or else the starter graph."""

import logging
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from filelock import FileLock
from memedesk.assets import ASSETS
from memedesk.core.errors import UnavailableError
from memedesk.core.knowledge import dump
from memedesk.core.knowledge.graph import Edge, KnowledgeGraph
from memedesk.core.progress import ProgressCallback, ignore_progress
from memedesk.core.runtime.cache import compute_cache_key
from memedesk.core.settings import CONCEPTNET_URL, Settings
from safetensors import safe_open

STARTER_GRAPH_NAME = "starter graph"
OFFICIAL_SHA256 = "accd65fe94038584295574ddc26e1500c1919c8c4532bf771811cafd0948af7e"


def load_starter_graph() -> KnowledgeGraph:
    """Return the small graph that ships with the package."""
    rows = [line.split("\t") for line in (ASSETS / "starter-graph.tsv").read_text("utf-8").splitlines()[1:]]
    return KnowledgeGraph.from_edges(
        STARTER_GRAPH_NAME, (Edge(relation, start, end) for relation, start, end in rows)
    )


class ConceptNet:
    """The dump that `settings.conceptnet` names, by URL or path, and its index in the cache."""

    def __init__(self, settings: Settings) -> None:
        self.source = settings.conceptnet
        url = urlsplit(self.source)
        self.file = None if url.scheme in ("http", "https") else Path(self.source).expanduser().resolve()
        self.file_name = self.file.name if self.file else PurePosixPath(url.path).name
        is_official = self.source == CONCEPTNET_URL
        self.name = "ConceptNet 5.7" if is_official else f"ConceptNet ({self.file_name})"
        self.sha256 = settings.conceptnet_sha256 or (OFFICIAL_SHA256 if is_official else None)
        self.index_path = (
            settings.cache / "conceptnet" / f"{compute_cache_key(str(self.file or self.source))}.safetensors"
        )

    def _get_file_stamp(self) -> str:
        """Return the local dump's size and mtime, or "" for a URL or a deleted dump."""
        if self.file is None or not self.file.is_file():
            return ""
        status = self.file.stat()
        return f"{status.st_size} {status.st_mtime_ns}"

    def is_installed(self) -> bool:
        """Whether the index exists and matches the dump."""
        if not self.index_path.exists():
            return False
        with safe_open(self.index_path, "numpy") as file:
            return self._get_file_stamp() in ("", file.metadata()["stamp"])

    def load_graph(self) -> KnowledgeGraph:
        """Return the installed graph, or the starter graph if ConceptNet is not installed."""
        return KnowledgeGraph.load(self.index_path) if self.is_installed() else load_starter_graph()

    def install(self, on_progress: ProgressCallback = ignore_progress) -> None:
        """Download and index the dump unless it is installed. An interrupted download resumes.

        Raises:
            UnavailableError: The download failed, or the dump is missing or invalid.
        """
        self.index_path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.index_path.with_suffix(".lock")):
            if self.is_installed():
                return
            if self.file:
                self._build_index(self.file, on_progress)
                return
            partial_path = self.index_path.with_suffix(f".download{Path(self.file_name).suffix}")
            dump.download_dump(self.source, partial_path, on_progress)
            try:
                self._build_index(partial_path, on_progress)
            except UnavailableError:
                partial_path.unlink()  # Resuming cannot repair a corrupt download.
                raise
            partial_path.unlink()

    def _build_index(self, path: Path, on_progress: ProgressCallback) -> None:
        if not path.is_file():
            raise UnavailableError(f"There is no ConceptNet dump at {path}.")
        on_progress("Indexing ConceptNet", 0, 0)
        if self.sha256:
            dump.verify_checksum(path, self.sha256)
        graph = KnowledgeGraph.from_table(self.name, dump.read_english_edges(path, on_progress))
        if not graph.concepts:
            raise UnavailableError(
                f"{self.source} holds no English edges in the layout of ConceptNet's dump."
            )
        graph.save(self.index_path, stamp=self._get_file_stamp())

    def install_or_warn(self, on_progress: ProgressCallback = ignore_progress) -> None:
        """Like `install`, but log a failure, after which the starter graph stays active."""
        try:
            self.install(on_progress)
        except UnavailableError as error:
            logging.getLogger(__name__).warning(
                "%s\nUsing the starter graph. Try again with `memedesk conceptnet install`.", error
            )
