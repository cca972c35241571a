"""The review queue, claims, decisions and their history."""
