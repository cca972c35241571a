"""Metrics, baselines and evaluators."""
