"""Every experiment runs on a miniature of its database, with its searches cut short."""

import re
from functools import cache
from importlib.resources import files

import pandas as pd
import pytest
from hydra import compose

from aupt.training.config import configured
from tests.corpus import QUICK
from tests.data_modules.trees import TREES

PRESETS = sorted(
    p.name.removesuffix(".yaml") for p in (files("aupt.conf") / "experiment").iterdir()
)
SHORT = ["folds=2", "search.folds=2", "search.windows=[3,7]", "search.C=[0.1]", "search.gamma=[1]"]
SHORT += ["boost.rounds=3"]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return cache(lambda name: TREES[name](tmp_path_factory.mktemp(name)))


@pytest.mark.parametrize("preset", PRESETS)
def test_preset_runs_to_its_metrics(preset, tree, aupt_cli, tmp_path, monkeypatch):
    monkeypatch.setattr("aupt.api.experiment.render_report", lambda *_: "")  # Half the time.
    with configured([]):
        config = compose("config", [f"experiment={preset}"], return_hydra_config=True)
    data, test = (config.hydra.runtime.choices[group] for group in ("data", "test_data"))
    swept = config.hydra.sweeper.params or {}
    overrides = {one.partition("=")[0]: one for one in (*QUICK, *SHORT)}
    for key, values in swept.items():  # The first value of a sweep is never the default.
        overrides[key] = f"{key}={re.match(r'[^,[]+|.*?]', values)[0]}"
    arguments = list(overrides.values())
    arguments += ["data.turn=0"] * (data == "mmi")  # The very videos of the other trees.
    arguments += ["--test", tree(test)] if test != "manifest" else []
    root = tree("sal" if data == "manifest" else data)

    run = aupt_cli("evaluate", root, "-o", tmp_path, f"experiment={preset}", *arguments)
    assert run.status == 0, run.err
    (path,) = tmp_path.rglob("metrics.csv")
    assert 0 <= pd.read_csv(path).set_index(["au", "metric"]).value["mean", "auc"] <= 1
