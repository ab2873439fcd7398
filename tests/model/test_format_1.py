"""A stored model opens, and gives what it gave, in every release. Never remake these files."""

from pathlib import Path

import pandas as pd
import pytest

import aupt

DATA = Path(__file__).parents[1] / "data"


@pytest.mark.parametrize("version", [1, 2])
def test_each_format_gives_the_values_it_always_did(version):
    clip = DATA / "corpus" / "videos" / "Black_F_1-1.mp4"
    frames = aupt.predict(clip, model=DATA / f"model-v{version}.aupt").frames
    stored = pd.read_csv(DATA / f"model-v{version}.csv")
    for column in stored:
        if column.endswith("_phase"):
            assert (frames[column] == stored[column]).mean() >= 0.95
        else:  # Another processor rounds the landmarks differently.
            assert (frames[column] - stored[column]).abs().mean() == pytest.approx(0, abs=0.01)
