"""A video's result files: building and writing them, and reading them back with corrections."""
