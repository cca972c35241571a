"""The `HarmScorer` protocol and its implementations."""
