"""A folder of results: which videos belong to it, what is done or edited, and its tables."""
