"""KID-VLM, the default harm scorer. `scorer.py` is its entry point."""
