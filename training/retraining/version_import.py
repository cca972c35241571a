"""Imports a model version from another workspace. Every component is validated and loaded first."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from memedesk.core.errors import MemeDeskError
from memedesk.core.roles.entity_extractor import EntityExtractor
from memedesk.core.roles.model import VectorModel
from memedesk.core.runtime.hub import find_model
from memedesk.core.scorers.kidvlm.hostility import HostilityClassifier
from memedesk.core.scorers.kidvlm.model import KidVlm
from memedesk.store.formats.archives import extract_archive
from memedesk.store.versions.jobs import CancelledError, ModelJob
from memedesk.store.versions.registry import Version, add_version
from memedesk.store.versions.transfer import read_version

MODEL_CLASSES = (KidVlm, HostilityClassifier, VectorModel, EntityExtractor)
PRETRAINED_MODEL_KEYS = ("clip", "embedder", "name", "perplexity_model")
# A model is allocated from its config before its tensors are read, so a huge size would exhaust memory.
MAX_CONFIG_VALUES = {"members": 64, "graph_layers": 64}
DEFAULT_MAX_CONFIG_VALUE = 8192


def _flatten_config(config: Any) -> Iterator[tuple[str, Any]]:
    for key, value in vars(config).items():
        yield from _flatten_config(value) if hasattr(value, "__dict__") else [(key, value)]


def _list_pretrained_models(weights: Path) -> set[str]:
    return {
        value
        for model_class in MODEL_CLASSES
        for key, value in _flatten_config(model_class.read_config(weights))
        if key in PRETRAINED_MODEL_KEYS
    }


def _validate_weights(
    job: ModelJob, staging_directory: Path, active_weights: Path, may_download: bool
) -> None:
    missing_models = sorted(
        name
        for name in _list_pretrained_models(staging_directory) - _list_pretrained_models(active_weights)
        if not find_model(name)
    )
    if missing_models and not may_download:
        raise MemeDeskError(
            f"it would download {', '.join(missing_models)}. To allow that, use `models import --download`"
        )
    for model_class in MODEL_CLASSES:
        job.report_progress(f"Checking the {model_class.part} weights", 0, 0)
        for key, value in _flatten_config(model_class.read_config(staging_directory)):
            max_value = MAX_CONFIG_VALUES.get(key, DEFAULT_MAX_CONFIG_VALUE)
            if isinstance(value, int) and not 0 <= value <= max_value:
                raise MemeDeskError(
                    f"the {model_class.part} config's {key} is {value}, outside 0 to {max_value}"
                )
        state = model_class.load_for_training(staging_directory).get_trained_state()
        if not all(tensor.isfinite().all() for tensor in state.values()):
            raise MemeDeskError(f"the {model_class.part} weights contain NaN or infinite values")


def import_version_weights(
    job: ModelJob, source: Path, active_weights: Path, may_download: bool
) -> tuple[Version, bool]:
    """Register the version in `source`, a directory or a zip archive.

    Args:
        active_weights: The active weights directory. Its pretrained models need no permission to download.
        may_download: Whether to accept a version that needs other pretrained models that are not cached.

    Returns:
        The version, and whether it is new to the workspace.

    Raises:
        MemeDeskError: The files are invalid, or need a download that is not allowed.
    """
    with TemporaryDirectory(prefix="memedesk-") as temporary_directory:
        directory, staging_directory = source, Path(temporary_directory, "draft")
        try:
            if source.is_file():
                extract_archive(source, directory := Path(temporary_directory, "unpacked"))
                if len(subdirectories := [path for path in directory.glob("[!._]*") if path.is_dir()]) == 1:
                    (directory,) = subdirectories  # The archive contains the directory, not its contents.
            manifest = read_version(
                directory, [model_class.part for model_class in MODEL_CLASSES], staging_directory
            )
            _validate_weights(job, staging_directory, active_weights, may_download)
        except CancelledError:
            raise
        except (MemeDeskError, TypeError, AssertionError, RuntimeError, ValueError) as error:
            cause = str(error).replace(str(staging_directory), source.name).rstrip(".")
            raise MemeDeskError(f"{source.name} was not imported: {cause}.") from error
        is_new = add_version(
            job.workspace, manifest.version, staging_directory, training_image_names=manifest.trained_pictures
        )
    return manifest.version, is_new
