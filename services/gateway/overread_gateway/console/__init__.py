"""The web console: static files that call the public API."""
