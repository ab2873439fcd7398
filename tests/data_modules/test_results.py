"""A folder of results as a corpus."""

import shutil

import numpy as np
import pandas as pd
import pytest

import aupt
from aupt.data import ResultsModule
from aupt.facs import Phase
from aupt.video import open_video
from tests.corpus import CORPUS
from tests.media import write_video

VIDEOS = sorted((CORPUS / "videos").iterdir())[:3]
HEADER = "face,au,start_s,end_s\n"


@pytest.fixture(scope="module")
def predicted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    table = {
        "video": [
            shutil.copy(v, folder / f"{n}.mp4").name for v, n in zip(VIDEOS, "abc", strict=True)
        ]
    }
    table |= {"subject": ["p", "p", "q"], "neutral": ["", "0-0.4", ""]}
    pd.DataFrame(table).to_csv(folder / "manifest.csv", index=False)
    aupt.predict_files(folder / "manifest.csv", folder / "results", aus=[12, 45])
    return folder / "results"


@pytest.fixture
def results(predicted, tmp_path):
    return shutil.copytree(predicted, tmp_path / "results")


def test_only_what_is_reviewed_is_known_and_corrections_count(results):
    (results / "a.events.csv").write_text(
        "au,start_frame,end_frame,status\n"
        "AU12,10,19,\nAU12,30,34,unknown\nAU12,70,79,\nAU45,5,8,\nAU23,40,44,\n"
    )
    (results / "a.reviewed.csv").write_text(f"{HEADER}0,12,0,2\n0,23,1,\n")
    first, second = ResultsModule(results).labelled
    expected = np.repeat([0, Phase.ACTIVE, 0, -1, 0, -1], [10, 10, 10, 5, 15, 50])
    assert first.coding.phases("AU12").tolist() == expected.tolist()
    expected = np.repeat([-1, 0, Phase.ACTIVE, 0], [25, 15, 5, 55])
    assert first.coding.phases("AU23").tolist() == expected.tolist()
    assert first.coding.aus == {"AU12", "AU23"}
    # The subject's other video has no labels, but names the resting face.
    assert (second.subject, second.clip.neutral, second.coding.aus) == ("p", (0, 0.4), set())


def test_adapting_sees_the_events_that_predict_found(results, aupt_cli, tmp_path):
    for name in "ac":
        (results / f"{name}.reviewed.csv").write_text(f"{HEADER},12,,\n")
    run = aupt_cli("train", results, "--from", "starter", "-o", tmp_path / "model.aupt")
    assert "on 2 subjects, 2 clips" in run.out
    assert ["AU12", "2", "1.00", "1.00", "kept"] in [line.split() for line in run.out.splitlines()]
    assert "No problems" in aupt_cli("inspect", results).out


def test_faults_are_named(results):
    with pytest.raises(aupt.InputError, match="nothing is marked as reviewed"):
        aupt.train(results)
    (results / "c.reviewed.csv").write_text(f"{HEADER},smile,,\n")
    with pytest.raises(aupt.InputError, match=r"c\.reviewed\.csv.*not an Action Unit"):
        aupt.train(results, base="starter")
    (results / "c.reviewed.csv").write_text(f"{HEADER},12,,\n")
    frames = pd.read_csv(results / "c.frames.csv")
    pd.concat([frames, frames[-1:].assign(frame=100, time_s=4)]).to_csv(
        results / "c.frames.csv", index=False
    )
    with pytest.raises(aupt.InputError, match=r"c\.mp4: it has 100 frames, but had 101"):
        aupt.train(results, base="starter")


@pytest.mark.parametrize(("options", "number"), [({"faces": 2}, 1), ({"face": "right"}, 0)])
def test_labels_go_with_their_own_face(tmp_path, options, number):
    left, right = (np.stack([f.image for f in open_video(video)][:12]) for video in VIDEOS[:2])
    dyad = write_video(tmp_path / "dyad.mp4", np.concatenate([left, right], 2))
    aupt.predict_files(dyad, tmp_path / "results", aus=[12], **options)
    (tmp_path / "results/dyad.reviewed.csv").write_text(f"{HEADER}{number},12,,\n")
    (clip,) = ResultsModule(tmp_path / "results").tracked_clips()
    assert (clip.trajectory.placement[:, 0] > left.shape[2]).all()
