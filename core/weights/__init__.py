"""Trained weights on disk: loading, format migrations and version hashes."""
