"""A model reference is a directory, or a Hugging Face repository with an optional `@revision`."""

from pathlib import Path
from typing import Annotated

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError, LocalEntryNotFoundError
from huggingface_hub.file_download import REGEX_COMMIT_HASH
from pydantic import AfterValidator, PlainSerializer

# The commit that a bare repository name stands for. Weights of formats 1 to 4, stored vectors and feature
# caches use bare names, so never change an entry: write `name@commit` in a config to use another revision.
DEFAULT_REVISIONS = {
    "FacebookAI/roberta-base": "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    "HuggingFaceTB/SmolVLM-500M-Instruct": "753c1752602b5e739af7a7fa6947a635051897a3",
    "MoritzLaurer/deberta-v3-base-zeroshot-v2.0": "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8",
    "MoritzLaurer/deberta-v3-large-zeroshot-v2.0": "cf44676c28ba7312e5c5f8f8d2c22b3e0c9cdae2",
    "llava-hf/llava-v1.6-mistral-7b-hf": "2424fdd47412fccc66d91719126b420e9fbd7065",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "timm/ViT-B-16-SigLIP2": "eee10eff6dd8cabae2d7f379d4e8cfcd352030aa",
    "timm/vit_large_patch14_clip_224.openai": "18d0535469bb561bf468d76c1d73aa35156c922b",
}


def parse_reference(reference: str) -> tuple[str, str | None]:
    """Return the repository and its revision, which is None for the main branch."""
    repository, _, revision = reference.partition("@")
    return repository, revision or DEFAULT_REVISIONS.get(repository)


def is_pinned(reference: str) -> bool:
    """Whether `reference` resolves to a fixed commit."""
    return bool(REGEX_COMMIT_HASH.fullmatch(parse_reference(reference)[1] or ""))


def pin_reference(reference: str) -> str:
    """Return `repository@commit`. A directory, or a branch that is not cached, is returned unchanged."""
    if Path(reference).is_dir():
        return reference
    repository, revision = parse_reference(reference)
    if not is_pinned(reference):
        try:
            snapshot = snapshot_download(
                repository, revision=revision, allow_patterns=[], local_files_only=True
            )
        except LocalEntryNotFoundError, HFValidationError:
            return reference
        revision = Path(snapshot).name
    return f"{repository}@{revision}"


def normalize_reference(reference: str) -> str:
    """Return the canonical form: pinned, but without the commit if `DEFAULT_REVISIONS` has it."""
    repository, _, revision = (pinned := pin_reference(reference)).partition("@")
    return repository if revision == DEFAULT_REVISIONS.get(repository) else pinned


# A config field: normalized in memory, and pinned in config.json.
ModelReference = Annotated[str, AfterValidator(normalize_reference), PlainSerializer(pin_reference)]
