"""Failure analysis: predictions against final labels, as DataFrames. It imports no torch."""

from memedesk.training.failures.analysis import Failures
from memedesk.training.failures.sample import Sample

__all__ = ["Failures", "Sample"]
