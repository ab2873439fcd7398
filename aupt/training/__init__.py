"""Choosing training frames, fitting and tuning models, and evaluating them."""
