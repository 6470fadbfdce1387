"""How a table or a folder would be understood. Nothing is stored."""
