"""Readings of files and of rows."""
