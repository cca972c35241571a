"""User accounts, sessions and preferences."""
