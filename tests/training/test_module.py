"""``AUModule`` and users' own networks and data modules, under Lightning's ``Trainer``."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from hydra import compose, initialize_config_module
from lightning import Trainer
from lightning.pytorch.loggers import CSVLogger
from sklearn.metrics import roc_auc_score

import aupt
from aupt.data import Clip, CorpusModule, Disfa, ManifestModule, open_video, read_labels
from aupt.features import Descriptor
from aupt.model.storage import serialize
from aupt.training import AUModule
from tests.corpus import CORPUS, MANIFEST, QUICK
from tests.data_modules.trees import TREES

SMILES = [*QUICK, "aus=[12]"]

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")


def trainer(folder, **options):
    logger = CSVLogger(folder)
    return Trainer(accelerator="cpu", logger=logger, enable_progress_bar=False, **options)


class Lab(CorpusModule):
    """A user's own, whose labels cannot be pickled."""

    def find_clips(self, problems):
        for video in sorted(self.root.glob("videos/*.mp4")):
            labels = partial(read_labels, self.root / "labels" / f"{video.stem}.csv")
            subject = video.stem.removesuffix("-1")
            yield Clip(
                video.stem, open_video(video), subject, lambda times, read=labels: read(times)
            )


def test_fit_test_and_predict_agree_with_evaluate_and_reach_the_logger(tmp_path):
    module, data = AUModule(SMILES), ManifestModule(MANIFEST, folds=2, test_fold=2)
    (own := trainer(tmp_path, max_epochs=5)).fit(module, data)
    assert (own.current_epoch, module.model.provenance.subjects) == (1, 3)
    (logged,) = own.test(module, data, verbose=False)
    folds = aupt.evaluate(MANIFEST, overrides=[*SMILES, "folds=2"]).folds
    expected = folds.query("fold == '2' and au == 'AU12'").set_index("metric")["value"].dropna()
    assert {m: logged[f"test/AU12/{m}"] for m in expected.index} == pytest.approx(
        expected.to_dict()
    )
    written = pd.read_csv(f"{own.logger.log_dir}/metrics.csv").max()
    assert written["test/AU12/auc"] == pytest.approx(expected["auc"])
    assert written["train/AU12/frames"] == module.training_frames["AU12"] > 0

    results = own.predict(module, data)
    tested = [clip for clip in data.clips if clip.subject in data.current_split.test]
    assert [result.name for result in results] == [clip.name for clip in tested]
    alone = aupt.predict(tested[0].video.path, model=module.model)
    pd.testing.assert_frame_equal(results[0].frames, alone.frames, atol=1e-4)

    own.save_checkpoint(path := tmp_path / "last.ckpt")
    restored = AUModule.load_from_checkpoint(path)
    assert (restored.settings, serialize(restored.model)) == (
        module.settings,
        serialize(module.model),
    )


def test_settings_of_windows_are_not_ignored_under_a_trainer(tmp_path):
    with pytest.raises(aupt.UsageError, match="do not augment"):
        trainer(tmp_path).fit(AUModule(SMILES), ManifestModule(MANIFEST, augment=True))


def test_a_caller_is_warned_of_testing_on_the_training_data(tmp_path, recwarn):
    module, data = AUModule(SMILES), ManifestModule(MANIFEST, folds=2)
    trainer(tmp_path, max_epochs=1).fit(module, data)
    assert not [warning for warning in recwarn if "DataLoader` across" in str(warning.message)]
    with pytest.raises(aupt.UsageError, match=r"Trainer\.test"):
        aupt.evaluate(data, model=module)
    with pytest.warns(UserWarning, match="too good for new people"):
        aupt.evaluate(data, model=module.model)


def test_a_database_and_a_finished_model(tmp_path):
    data = Disfa(TREES["disfa"](tmp_path), aus=[12])
    (logged,) = trainer(tmp_path).test(AUModule(model="starter"), data, verbose=False)
    assert logged["test/AU12/tracked"] == 1
    assert {name.split("/")[1] for name in logged} == {"AU12", "mean"}


@pytest.mark.usefixtures("in_process")
def test_wrong_use_of_the_module(tmp_path, monkeypatch):
    monkeypatch.setattr("aupt.data.base._CLIPS_PER_CORE", 1)
    data = ManifestModule(MANIFEST)
    with pytest.raises(aupt.UsageError, match="folds is for the data module"):
        AUModule(["folds=3"])
    with pytest.raises(aupt.UsageError, match="no model yet"):
        trainer(tmp_path).test(AUModule(), data)
    with pytest.raises(aupt.UsageError, match='leave out precision="64-true"'):
        trainer(tmp_path, max_epochs=1, precision="64-true").fit(AUModule(SMILES), data)
    with pytest.raises(aupt.UsageError, match="whole epoch"):
        trainer(tmp_path, max_epochs=1, limit_train_batches=1).fit(AUModule(SMILES), data)


def test_a_users_subclass_serves_every_function_through_its_hooks(aupt_cli, monkeypatch):
    called = []
    for hook in ("prepare_data", "setup", "train_dataloader", "test_dataloader"):

        def spy(self, *arguments, hook=hook, **options):
            called.append(hook)
            return getattr(CorpusModule, hook)(self, *arguments, **options)

        monkeypatch.setattr(Lab, hook, spy)
    ours, theirs = (aupt.train(data, overrides=SMILES) for data in (MANIFEST, Lab(CORPUS)))
    assert called == ["prepare_data", "setup", "train_dataloader"]
    assert torch.equal(ours.classifiers[0].features, theirs.classifiers[0].features)

    sweep = aupt.evaluate(Lab(CORPUS, folds=2), overrides=[*SMILES, "window=3,7"], multirun=True)
    assert "test_dataloader" in called
    assert sweep.metrics.query("au == 'AU12' and metric == 'auc'")["window"].tolist() == [3, 7]
    assert set(sweep.folds["fold"]) == {"1", "2"}


def test_a_search_over_windows_and_regions_filters_each_frame_once_more(monkeypatch):
    filtered, counts = [], Descriptor.counts
    monkeypatch.setattr(
        Descriptor, "counts", lambda self, faces: filtered.append(len(faces)) or counts(self, faces)
    )
    search = ["aus=[12,45]", "window=auto", "search.windows=[3,7,11]", "search.folds=2"]
    aupt.train(MANIFEST, overrides=[*QUICK, *search, "features=lpq_top"])
    # Once for the examples of all windows, and once to calibrate on every frame.
    assert sum(filtered) == 2 * 600


class Oracle(torch.nn.Module):
    """Knows the labels, but scores every seventh frame the wrong way round."""

    def forward(self, batch):
        return torch.where(batch.frame[:, None] % 7 == 0, 1 - batch.active, batch.active) * 0.9


def test_a_users_network_gets_the_same_measures_and_report(tmp_path):
    data = ManifestModule(MANIFEST, aus=[12, 25], folds=3, window=1, augment=True)
    evaluation = aupt.evaluate(data, tmp_path, model={"1": Oracle(), "3": Oracle()})
    subjects = data.splits[0].test | data.splits[2].test
    phases = np.array([c.coding.phases("AU12") for c in data.labelled if c.subject in subjects])
    scores = (phases > 0) ^ (np.arange(100) % 7 == 0)
    expected = roc_auc_score(phases[phases >= 0] > 0, scores[phases >= 0])
    metrics = pd.read_csv(tmp_path / "metrics.csv", index_col=["au", "metric"])["value"]
    assert metrics["AU12", "auc"] == pytest.approx(expected, abs=1e-6)
    assert metrics["AU12", "event_f1"] == 1
    assert set(evaluation.folds["fold"]) == {"1", "3"}
    assert "The network Oracle" in (tmp_path / "report.html").read_text("utf-8")

    (logits := Oracle()).register_forward_hook(lambda *given: given[-1] - 0.5)
    with pytest.raises(aupt.UsageError, match="apply a sigmoid"):
        aupt.evaluate(data, model=logits)


def test_a_callers_own_hydra_is_left_as_it_was():
    with initialize_config_module("aupt.conf", version_base="1.3"):
        assert AUModule(["window=7"]).settings.window == 7
        assert compose("config").window == 11
