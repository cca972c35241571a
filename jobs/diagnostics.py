"""`memedesk doctor`: the state of the device, the models, ConceptNet and the workspace."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memedesk.core.captions import create_captioner
from memedesk.core.captions.local import LocalCaptioner
from memedesk.core.errors import MemeDeskError
from memedesk.core.knowledge.conceptnet import ConceptNet
from memedesk.core.roles.entity_extractor import EntityExtractor
from memedesk.core.roles.model import VectorModel
from memedesk.core.runtime.hardware import get_device, get_inference_dtype
from memedesk.core.runtime.hub import find_model
from memedesk.core.scorers.kidvlm.hostility import HostilityClassifier
from memedesk.core.scorers.kidvlm.model import KidVlm
from memedesk.core.settings import Settings
from memedesk.core.weights.versions import compute_version_hash
from memedesk.store.database.engine import DATABASE_FILE_NAME
from memedesk.store.maintenance.integrity import check_integrity, count_analysis_states
from memedesk.store.workspace import Workspace


class DiagnosticResult(NamedTuple):
    """One line of the report. `is_fault` marks a failed check."""

    subject: str
    state: str
    is_error: bool = False


def _check_models(settings: Settings) -> Iterator[DiagnosticResult]:
    harm, hostility, roles, _ = (
        model_class.read_config(settings.weights)
        for model_class in (KidVlm, HostilityClassifier, VectorModel, EntityExtractor)
    )
    yield DiagnosticResult(
        "Weights", f"version {compute_version_hash(settings.weights)} in {settings.weights}"
    )
    model_names = [harm.clip, harm.embedder, hostility.backbone.name, roles.backbone.name]
    captioner = create_captioner(settings)
    if isinstance(captioner, LocalCaptioner):
        model_names.append(captioner.model)
    else:
        yield DiagnosticResult("Captions", f"{captioner.name} on the caption server (not contacted)")
    for name in dict.fromkeys(model_names):
        yield DiagnosticResult(
            "Model", f"{name}, {'ready' if find_model(name) else 'to be downloaded on first use'}"
        )


def _check_conceptnet(settings: Settings) -> Iterator[DiagnosticResult]:
    conceptnet = ConceptNet(settings)
    graph = conceptnet.load_graph()
    hint = "" if conceptnet.is_installed() else f"; `memedesk conceptnet install` fetches {conceptnet.source}"
    yield DiagnosticResult("Graph", f"{graph.name}, {len(graph.concepts):,} concepts{hint}")


def _check_workspace(settings: Settings) -> Iterator[DiagnosticResult]:
    directory: Path = settings.workspace
    if not (directory / DATABASE_FILE_NAME).exists():
        yield DiagnosticResult("Workspace", f"none yet at {directory}")
        return
    workspace = Workspace(directory)
    counts = (
        ", ".join(f"{count:,} {state}" for state, count in count_analysis_states(workspace).items())
        or "empty"
    )
    yield DiagnosticResult(
        "Workspace", f"{directory}: {counts}; {shutil.disk_usage(directory).free / 2**30:.1f} GB free"
    )
    errors = check_integrity(workspace)
    yield DiagnosticResult("Database", "; ".join(errors) or "healthy", bool(errors))


def run_diagnostics(settings: Settings) -> Iterator[DiagnosticResult]:
    """Yield the result of each check, without loading a model or contacting a server."""
    yield DiagnosticResult("Device", f"{get_device()}, {str(get_inference_dtype()).removeprefix('torch.')}")
    for subject, check in (
        ("Models", _check_models),
        ("Graph", _check_conceptnet),
        ("Workspace", _check_workspace),
    ):
        try:
            yield from check(settings)
        except MemeDeskError as error:
            yield DiagnosticResult(subject, str(error), is_error=True)
