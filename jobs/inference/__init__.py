"""Interactive inference: requests from the web process to the worker."""
