"""The application layer: use cases, long-running jobs and the processes that run them."""
