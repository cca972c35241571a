"""The workspace: SQLite through SQLAlchemy, images by content hash, and file formats."""
