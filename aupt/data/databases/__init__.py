"""A data module for each database, as its makers distribute it."""
