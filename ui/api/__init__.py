"""The HTTP endpoints that the page calls."""
