"""Values of `memes.rank`, by which both queues are ordered. A plain import has rank 0."""

import time


def get_back_rank() -> int:
    """Return a rank after all earlier ones: the Unix time in microseconds."""
    return time.time_ns() // 1000


def get_front_rank() -> int:
    """Return a rank before all earlier ones."""
    return -get_back_rank()
