from pathlib import Path

import pytest

from aupt import conf
from aupt.errors import UsageError
from aupt.training.config import load_settings
from aupt.training.sweep import plan_sweep

CONF = Path(conf.__file__).parent
PRESETS = sorted(path.stem for path in CONF.glob("experiment/*.yaml"))


def options(group):
    return sorted(path.stem for path in CONF.glob(f"{group}/*.yaml"))


def test_every_option_of_every_group_composes():
    for name in options("data"):
        settings = load_settings([f"data={name}", f"test_data={name}"])
        assert settings.data == settings.test_data
    for name in options("features"):
        assert load_settings([f"features={name}"]).features.geometry == (name == "fused")
    for name in options("selection"):
        assert load_settings([f"selection={name}"]).selection.method == name


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_keeps_the_papers_conditions(preset):
    sweep = plan_sweep([f"experiment={preset}"], asked=True)
    database = next((name for name in options("data") if preset.startswith(name)), "manifest")
    assert len({repr(job.settings) for job in sweep.jobs}) == len(sweep.jobs)
    for settings in (job.settings for job in sweep.jobs):
        assert settings.features.tracking.registration == "paper"
        assert not any((settings.features.geometry, settings.regions, settings.markov.activation))
        assert settings.boost.shrinkage == settings.boost.feature_fraction == 1
        assert settings.data["_target_"] in (CONF / f"data/{database}.yaml").read_text()


def test_a_databases_options_arrive_as_their_types():
    assert load_settings(["data=gemep_fera", "data.mask_speech=no"]).data["mask_speech"] is False


def test_a_preset_gives_way_to_the_command_line():
    sweep = plan_sweep(["experiment=mmi_grids", "data=manifest", "seed=1,2"], asked=False)
    assert sweep.keys == ("features.blocks", "seed")
    assert [job.settings.features.blocks[0] for job in sweep.jobs] == [4, 4, 8, 8, 10, 10]
    assert sweep.jobs[0].settings.data == load_settings().data
    assert plan_sweep(["experiment=mmi_activation"], asked=False) is None
    with pytest.raises(UsageError, match="is a sweep"):
        load_settings(["experiment=mmi_grids"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("windw=3", "no setting windw; did you mean window?"),
        ("kernel=rbf", "did you mean svm.kernel?"),
        ("svm.cost=1", "choose from svm.kernel, svm.C,"),
        ("svm=rbf", "as svm.KEY=VALUE"),
        ("window=wide", "window=wide: should be a whole number or 'auto'"),
        ("window=2", "at least 3 frames"),
        ("svm.kernel=RBF", "should be 'intersection', 'linear', 'poly' or 'rbf'"),
        ("features.blocks=4", "should be a list in brackets"),
        ("aus=12,45", "write a list as aus=[12,45]"),
        ("aus=[smile]", "'smile' is not an Action Unit"),
        ("José.mp4", "write KEY=VALUE"),
        ("features=lpqtop", "choose from fused, lbp, lbp_top, lpq, lpq_top"),
        ("experiment=table1", "mmi_activation"),
        ("data.fsp=25", "did you mean data.fps?"),
        ("data.fps=fast", "data.fps=fast: should be a number"),
        ("data=mmi data.trun=90", "did you mean data.turn?"),
        ("data=mmi data.half=top", "data.half=top: should be 'auto', 'left' or 'right'"),
        ("data.exclude=S1", "data.exclude=S1: should be a list in brackets"),
        ("+colour=null", "no setting colour"),
        ("+data.colour=null", "no setting data.colour"),
        ("+data.augment=true", "data.augment would have no effect"),
        ("+data.window=21", "set window by itself"),
        ("data=mmi +data.folds=3", "set folds by itself"),
        ("+window=3", "write it without the +"),
        ("experiment=mmi_to_ck data=manifest", "give it with --test"),
        ("--model starter --multirun", "excludes --test and --multirun"),
        ("-m window=3,2", "at least 3 frames"),
        ("-m features=lpq,sift", "no features=sift"),
        ("-m window=range(3,100000000)", "1 to 1000 jobs"),
        ("-m experiment=paper,mmi_grids", "run it by itself"),
        ("-m hydra.launcher.n_jobs=2", "such as hydra/launcher=joblib"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(aupt_cli, tmp_path, arguments, message):
    run = aupt_cli("evaluate", "absent.csv", "-o", tmp_path / "out", *arguments.split())
    assert (run.status, run.err.count("\n")) == (2, 1)
    assert message in run.err
    assert not any(tmp_path.iterdir())
