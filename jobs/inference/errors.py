"""The errors that an inference request can raise in the web process."""

from memedesk.core.errors import MemeDeskError, UnavailableError


class ModelMismatchError(MemeDeskError):
    """The worker's weights or graph differ from those of the prediction to explain."""


class WorkerUnavailableError(UnavailableError):
    """The worker did not respond. The request was valid, and a retry may succeed."""


class WorkerNotReadyError(WorkerUnavailableError):
    """The worker is starting, restarting or loading its models."""

    def __init__(self, message: str = "The models have not loaded yet. Try again soon.") -> None:
        super().__init__(message)


class WorkerTimeoutError(WorkerUnavailableError):
    """The response did not arrive within the request timeout."""


class WorkerCrashedError(WorkerUnavailableError):
    """The worker exited while the request was pending."""
