"""A meme's entities and their roles."""
