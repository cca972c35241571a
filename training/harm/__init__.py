"""Trains KID-VLM and the hostility classifier."""
