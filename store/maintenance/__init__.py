"""Backups, integrity checks, purges and crash recovery."""
