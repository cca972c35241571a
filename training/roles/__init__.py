"""Trains VECTOR and the entity extractor."""
