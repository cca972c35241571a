"""Read-only queries for exports, team metrics and DataFrames."""
