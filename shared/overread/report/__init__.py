"""A model's report, and its export for a statistician."""
