"""Devices, model downloads, HTTP clients, files and caches."""
