"""The trained detectors, from features to scores, phases and events, and their file."""
