"""Converts DataFrames to JSON-compatible values."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

Records = list[dict[str, Any]]


@dataclass(frozen=True)
class Matrix:
    index: list[str]
    columns: list[str]
    data: list[list[int]]


def convert_to_records(table: pd.DataFrame) -> Records:
    """Return one dict for each row, with None for a missing value."""
    return json.loads(table.to_json(orient="records") or "")


def convert_to_matrix(table: pd.DataFrame) -> Matrix:
    """Return the row labels, the column labels and the values in row-major order."""
    return Matrix(table.index.tolist(), table.columns.tolist(), table.to_numpy().tolist())
