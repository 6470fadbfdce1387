"""A model as one file, on its way out to another site and on its way in."""
