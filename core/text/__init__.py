"""Tokenization and lemmas."""
