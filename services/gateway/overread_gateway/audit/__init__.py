"""The audit trail: what the door writes to it, and the routes that read it."""
