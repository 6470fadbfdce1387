"""The gateway: Overread's REST API."""
