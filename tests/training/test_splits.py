from pathlib import Path
from types import SimpleNamespace

import pytest

from aupt.training.config import load_settings
from aupt.training.splits import split_subjects


@pytest.mark.parametrize(
    ("overrides", "people", "folds"),
    [("", 20, 5), ("window=auto", 20, 10), ("window=auto", 6, 6), ("window=auto folds=3", 20, 3)],
)
def test_tuning_the_window_runs_the_papers_ten_folds(overrides, people, folds):
    clips = [
        SimpleNamespace(subject=name, clip=SimpleNamespace(subject=name, fold=None))
        for name in map(str, range(people))
    ]
    splits = split_subjects(clips, load_settings(overrides.split()), Path("manifest.csv"))
    assert len(splits) == folds
    assert sorted(int(name) for split in splits for name in split.test) == list(range(people))
