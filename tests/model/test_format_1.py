"""A model of format 1 opens, and gives what it gave, in every release. Never remake these files."""

from pathlib import Path

import pandas as pd
import pytest

import aupt

DATA = Path(__file__).parents[1] / "data"


def test_format_1_gives_the_values_it_always_did():
    clip = DATA / "corpus" / "videos" / "Black_F_1-1.mp4"
    frames = aupt.predict(clip, model=DATA / "model-v1.aupt").frames
    stored = pd.read_csv(DATA / "model-v1.csv")
    for column in stored:
        if column.endswith("_phase"):
            assert (frames[column] == stored[column]).mean() >= 0.95
        else:  # Another processor rounds the landmarks differently.
            assert (frames[column] - stored[column]).abs().mean() == pytest.approx(0, abs=0.01)
