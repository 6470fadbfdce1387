"""Finding readings, reviewing them, and what the reviews say of a model."""
