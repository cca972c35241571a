"""The schema, transactions, migrations and all dialect-specific SQL."""
