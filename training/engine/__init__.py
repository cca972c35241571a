"""The training loop, checkpoints and configuration overrides."""
