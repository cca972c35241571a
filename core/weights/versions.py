"""The paths of a workspace's model versions, and their promotions. Needs neither torch nor the database."""

import hashlib
from pathlib import Path
from typing import Annotated

from memedesk.core.errors import UnavailableError
from memedesk.core.runtime.files import write_file_atomically
from pydantic import BaseModel, StringConstraints, TypeAdapter, ValidationError

VersionId = Annotated[str, StringConstraints(pattern="^[0-9a-f]{12}$")]


class Promotion(BaseModel, frozen=True):
    version: VersionId
    author: str
    created_at: str


_PROMOTIONS = TypeAdapter(list[Promotion])


def compute_version_hash(weights: Path, part: str = "*") -> str:
    """Return a content hash of the tensors of `part`, or of all parts. It is the same on every machine."""
    files = sorted(weights.glob(f"{part}/model.safetensors"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def get_version_directory(workspace: Path, version: str) -> Path:
    return workspace / "models" / version


def get_promotions_path(workspace: Path) -> Path:
    return workspace / "models" / "promotions.json"


def read_promotions(workspace: Path) -> list[Promotion]:
    """Return the promotions that have not been rolled back, oldest first.

    Raises:
        UnavailableError: promotions.json is invalid.
    """
    file = get_promotions_path(workspace)
    try:
        return _PROMOTIONS.validate_json(file.read_bytes()) if file.is_file() else []
    except ValidationError as error:
        raise UnavailableError(f"{file} is damaged. Delete it to return to the shipped weights.") from error


def write_promotions(workspace: Path, promotions: list[Promotion]) -> None:
    """Replace the file atomically. `promotions` is the whole history, oldest first."""
    with write_file_atomically(get_promotions_path(workspace)) as draft:
        draft.write_bytes(_PROMOTIONS.dump_json(promotions, indent=2))
