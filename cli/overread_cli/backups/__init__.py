"""Backups of the record and the artifacts, in one file that suits every kind of database and store."""
