"""Datasets, cached features and synthetic examples."""
