"""Full-text, semantic and similarity search."""

from memedesk.store.search.engine import Search

__all__ = ["Search"]
