"""Memes: import, duplicates, corrections, annotations and splits."""
