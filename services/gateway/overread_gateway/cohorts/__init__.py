"""Cohorts and their cases."""
