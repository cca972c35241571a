"""Prevents one invalid meme from failing its whole batch."""

import logging
from collections.abc import Callable, Sequence

from memedesk.core.errors import MemeDeskError, UnavailableError


def run_with_error_isolation[Item, Result](
    process_batch: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]
) -> list[Result | str]:
    """Return each item's result or error message. A failed batch is retried one item at a time.

    Raises:
        UnavailableError: A model or server is unavailable, which no single item causes.
    """
    try:
        return [*process_batch(items)] if items else []
    except UnavailableError:
        raise
    except Exception as error:
        if len(items) > 1:
            return [result for item in items for result in run_with_error_isolation(process_batch, [item])]
        if isinstance(error, MemeDeskError):
            return [str(error)]
        logging.getLogger(__name__).exception("A meme could not be analysed.")
        return [f"{type(error).__name__}: {error}"]
