"""``aupt train --from``."""

import logging
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lightning import Trainer

import aupt
from aupt.data import ManifestModule
from aupt.model.storage import load_model, open_model, serialize
from aupt.training import AUModule
from aupt.training.calibration import with_threshold
from aupt.training.choice import choose, left_out_f1
from aupt.video import open_video
from tests.corpus import CORPUS, MANIFEST, QUICK
from tests.media import write_image

TESTED = "White_F_3"
VIDEO = CORPUS / f"videos/{TESTED}-1.mp4"


def people(*subjects, manifest=MANIFEST):
    others = set(pd.read_csv(manifest)["subject"]) - set(subjects)
    return ManifestModule(manifest, exclude=others)


def changes(model):
    return pd.DataFrame(model.provenance.settings["changes"]).set_index("au")


def f1(model, data, au):
    model = replace(model, provenance=open_model("starter").provenance)  # Or a leak is suspected.
    return aupt.evaluate(data, model=model.select([au])).scores.wide.loc[au, "f1_act"]


def relabelled(folder, change):
    """A manifest of the corpus's videos, with each table of labels changed."""
    manifest = pd.read_csv(MANIFEST).drop(columns="aus")
    (folder / "labels").mkdir()
    for name in manifest["labels"]:
        change(pd.read_csv(CORPUS / name)).to_csv(folder / name, index=False)
    manifest["video"] = [CORPUS / name for name in manifest["video"]]
    manifest.to_csv(folder / "manifest.csv", index=False)
    return folder / "manifest.csv"


@pytest.fixture(scope="module")
def deaf():
    """A model that misses most smiles, and does not report them by default."""
    model = open_model("starter").select([12, 25])
    smile, lips = model.detectors
    return replace(model, detectors=(with_threshold(smile, 6), lips), unchecked=("AU12",))


@pytest.fixture(scope="module")
def adapted(deaf, tmp_path_factory):
    path = tmp_path_factory.mktemp("adapted") / "model.aupt"
    aupt.train(ManifestModule(MANIFEST, exclude=[TESTED]), path, deaf, overrides=["aus=[12]"])
    return load_model(path)


def test_a_poor_detector_is_mended_for_a_new_person_and_becomes_a_default(deaf, adapted):
    assert f1(deaf, people(TESTED), "AU12") < 0.4 < 0.8 < f1(adapted, people(TESTED), "AU12")
    row = changes(adapted).loc["AU12"]
    assert row["before"] == pytest.approx(
        f1(deaf, ManifestModule(MANIFEST, exclude=[TESTED]), "AU12")
    )
    assert (row["people"], row["detector"]) == (5, "corrected")
    assert row["after"] > 0.85
    assert adapted.unchecked == ()


def test_other_aus_and_photographs_get_the_same_scores_as_before(deaf, adapted, tmp_path):
    old, new = (aupt.predict(VIDEO, model=model, aus=[25]).frames for model in (deaf, adapted))
    pd.testing.assert_frame_equal(old, new)
    photo = write_image(tmp_path / "photo.png", list(open_video(VIDEO))[40].image)
    old, new = (aupt.predict(photo, model=model, aus=[12]).frames for model in (deaf, adapted))
    assert np.log(new["AU12_score"][0]) == pytest.approx(np.log(old["AU12_score"][0]), abs=1e-3)


@pytest.mark.filterwarnings("ignore:::lightning")
def test_adapting_again_under_a_trainer_keeps_what_cannot_be_bettered(adapted):
    module = AUModule(["aus=[12]", "unchecked=[25]"], base=adapted)
    data = ManifestModule(MANIFEST, exclude=[TESTED]).with_split()
    Trainer(accelerator="cpu", max_epochs=1, barebones=True).fit(module, data)
    assert changes(module.model).loc["AU12", "detector"] == "kept"
    assert module.model.unchecked == ("AU25",)
    same = replace(module.model, provenance=adapted.provenance, unchecked=())
    assert serialize(same) == serialize(adapted)


def test_a_format_1_model_learns_an_au_that_it_lacks(tmp_path):
    manifest = relabelled(tmp_path, lambda table: table.replace("AU12", "AU13"))
    base = load_model(CORPUS.with_name("model-v1.aupt"))
    data = ManifestModule(manifest, exclude=[TESTED], aus=[13])
    aupt.train(data, tmp_path / "new.aupt", base)
    model = load_model(tmp_path / "new.aupt")
    assert set(model.aus) == {*base.aus, "AU13"}
    assert changes(model).loc["AU13", ["before", "detector"]].tolist() == [None, "new"]
    assert "AU13" in model.select(None).aus
    assert f1(model, people(TESTED, manifest=manifest), "AU13") > 0.85


def test_a_coder_who_marks_only_the_apex_is_followed(tmp_path):
    def apexes(table):
        smiles = table.query("au == 'AU12'")
        return smiles.iloc[:, [0, 2, 3]].set_axis(["au", "start_frame", "end_frame"], axis=1)

    manifest, base = relabelled(tmp_path, apexes), open_model("starter").select([12])
    model = aupt.train(ManifestModule(manifest, exclude=[TESTED]), base=base)
    assert changes(model).loc["AU12", "detector"] == "retimed"
    new = people(TESTED, manifest=manifest)
    assert f1(model, new, "AU12") > f1(base, new, "AU12") + 0.1


def test_one_person_adapts_a_model_but_checks_nothing(deaf, aupt_cli, tmp_path):
    shutil.copy(CORPUS / f"labels/{TESTED}-1.csv", tmp_path / "labels.csv")
    (tmp_path / "one.csv").write_text(f"video,subject,labels\n{VIDEO},a,labels.csv\n")
    deaf.save(path := tmp_path / "model.aupt")
    run = aupt_cli("train", tmp_path / "one.csv", "--from", path, "-o", path)
    assert run.status == 0
    assert "how the model does on others was not checked" in run.err
    assert "stretches of video left out" in run.out
    assert "only with --aus: AU12, AU45." in run.out
    assert f1(load_model(path), people(TESTED), "AU12") > f1(deaf, people(TESTED), "AU12")


@pytest.mark.parametrize("setting", ["window=15", "features=lbp", "svm.C=1", "fps=30", "folds=3"])
def test_a_setting_without_effect_is_refused(setting):
    with pytest.raises(aupt.UsageError, match=f"{setting} would have no effect"):
        aupt.train(MANIFEST, base="starter", overrides=[setting])
    with pytest.raises(aupt.UsageError, match=setting.partition("=")[0]):
        AUModule([setting], base="starter")


def test_a_few_people_from_nothing_get_advice_and_a_base_needs_geometry(caplog):
    with caplog.at_level(logging.INFO, "aupt"):
        settings = [*QUICK, "aus=[12]", "features=lpq", "calibration_folds=null"]
        base = aupt.train(people(TESTED), overrides=settings)
    assert "manifest.csv has 1. To build on the starter model" in caplog.text
    with pytest.raises(aupt.InputError, match="AU25 has no detector in the base model"):
        aupt.train(people(TESTED), base=base, overrides=["aus=[25]"])
    assert aupt.train(people(TESTED), base=base).aus == ("AU12",)


def test_a_gain_must_hold_across_people():
    old = np.tile([50, 0, 50], (6, 1))
    steady, uneven = (
        np.tile([55, 0, 45], (6, 1)),
        old + np.outer([50, 30, -20, -20, 0, 0], [1, 0, -1]),
    )
    assert uneven[:, 0].sum() > steady[:, 0].sum()
    assert choose(np.stack([old, uneven])) == 0
    assert choose(np.stack([old, steady, uneven])) == 1


def test_nobody_is_scored_with_a_version_that_was_chosen_for_their_sake():
    old, new = np.array([[[10, 0, 90], [0, 0, 0], [0, 0, 0]], [[100, 0, 0], [0, 0, 0], [0, 0, 0]]])
    assert choose(np.stack([old, new])) == 1
    assert left_out_f1(np.stack([old, new])) == pytest.approx(20 / 110)
