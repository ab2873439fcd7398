"""What builds the shipped weights and clips. Run each as ``python -m tools.NAME``."""
