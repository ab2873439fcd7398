"""Render heads whose Action Units have known onsets, apexes and offsets."""
