"""Model versions: the registry, promotions, the holdout and model jobs."""

from memedesk.store.versions.registry import labels_of, list_versions

__all__ = ["labels_of", "list_versions"]
