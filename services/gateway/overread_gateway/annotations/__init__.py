"""Revisions of a case's annotations, and the snakes that settle outlines."""
