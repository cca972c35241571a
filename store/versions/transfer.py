"""A version as a portable directory: its weights, its record, and the hashes of its training images."""

import shutil
from pathlib import Path
from typing import Annotated

from memedesk.core.errors import MemeDeskError, format_validation_errors
from memedesk.core.runtime.files import write_directory_atomically
from memedesk.core.weights.versions import get_version_directory
from memedesk.store.formats.limits import check_size
from memedesk.store.memes.image_aliases import list_aliases
from memedesk.store.versions.registry import Version, describe_weights, find_training_images, load_version
from memedesk.store.workspace import Workspace
from pydantic import BaseModel, StringConstraints, ValidationError

MANIFEST_FILE_NAME = "version.json"
MAX_FILE_BYTES = {"config.json": 2**20, "model.safetensors": 2 * 2**30, MANIFEST_FILE_NAME: 128 * 2**20}


class VersionManifest(BaseModel):
    """The content of `version.json`. `trained_pictures` has the names of the training images."""

    version: Version
    trained_pictures: list[Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}\.\w{1,8}$")]] = []


def export_version(workspace: Workspace, name: str, output_directory: Path) -> Version:
    """Write the version `name`. The directory contains no image, text or label."""
    version = load_version(workspace, name)
    with workspace.begin_read() as connection:
        image_names = find_training_images(connection, version.id)
        # A workspace that imported an export knows the images by their aliases.
        image_names |= list_aliases(connection, image_names)
    manifest = VersionManifest(version=version, trained_pictures=sorted(image_names))
    with write_directory_atomically(output_directory) as draft:
        shutil.copytree(get_version_directory(workspace.directory, version.id), draft, dirs_exist_ok=True)
        (draft / MANIFEST_FILE_NAME).write_text(manifest.model_dump_json(indent=2), "utf-8")
    return version


def _copy_version_file(source: Path, name: str, target: Path) -> None:
    path = source / name
    if not path.is_file() or not path.resolve().is_relative_to(source.resolve()):
        raise MemeDeskError(f"{name} is missing")
    check_size(path.stat().st_size, MAX_FILE_BYTES[path.name])
    (target / name).parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(path, target / name)


def read_version(source: Path, parts: list[str], draft: Path) -> VersionManifest:
    """Copy only the files of `parts` to `draft`, and return the manifest, which `memedesk train` omits.

    Raises:
        MemeDeskError: A file is missing, too large or invalid, or does not match the manifest.
    """
    for part in parts:
        for name in ("config.json", "model.safetensors"):
            _copy_version_file(source, f"{part}/{name}", draft)
    actual_version = describe_weights(draft, origin="trained")
    if not (source / MANIFEST_FILE_NAME).exists():
        return VersionManifest(version=actual_version)
    _copy_version_file(source, MANIFEST_FILE_NAME, draft)
    try:
        manifest = VersionManifest.model_validate_json((draft / MANIFEST_FILE_NAME).read_bytes())
    except ValidationError as error:
        details = format_validation_errors(error.errors()[:1])
        raise MemeDeskError(f"{MANIFEST_FILE_NAME} is faulty at {details}") from error
    if (manifest.version.id, manifest.version.config) != (actual_version.id, actual_version.config):
        raise MemeDeskError(f"its files have changed since {MANIFEST_FILE_NAME} was written")
    return manifest
