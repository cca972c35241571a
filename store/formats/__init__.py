"""Readers of import formats and writers of export formats."""
