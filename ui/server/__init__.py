"""The web server: startup, authentication and middleware."""
