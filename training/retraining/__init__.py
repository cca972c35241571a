"""Fine-tunes the active weights on a workspace's final labels."""
