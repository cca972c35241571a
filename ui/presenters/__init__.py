"""Converts domain objects into what the page displays."""
