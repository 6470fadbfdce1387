"""Models, their versions, and training."""
