"""Files that ship with MemeDesk: demo memes, the starter graph, trained weights, scripts and styles."""

from pathlib import Path

ASSETS = Path(__file__).parent
