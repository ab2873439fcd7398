import json
import pickle
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch

import aupt
from aupt.face import Track, head_pose
from aupt.features import LBP, LBPTOP, LPQ, LPQTOP
from aupt.formats.clip import Clip
from aupt.pipeline.extraction import bytes_per_frame, write_feature_file
from aupt.pipeline.feature_space import make_descriptor
from aupt.pipeline.settings import FeatureSettings
from aupt.pipeline.sides import face_on_side
from aupt.video import open_video

FIXTURE = Path(__file__).parents[1] / "data" / "features-v1.h5"
RUNS = [(2, 3), (4, 6), (7, 150), (160, 297)]
SMALL = FeatureSettings(blocks=(2, 2))


def with_runs(track, runs, length):
    tracked = np.zeros(length, bool)
    for start, stop in runs:
        tracked[start:stop] = True
    index, keep = np.arange(length) % len(track), torch.from_numpy(tracked)[:, None, None]
    time_s = np.cumsum(np.random.default_rng(0).uniform(0.01, 0.1, length))
    landmarks, faces = track.landmarks[index] * keep, track.faces[index] * keep
    return Track(
        time_s, tracked, landmarks, faces, track.embeddings[index], track.conditions[index]
    )


def write(path, settings, *tracks, side=None, step=16):
    stretches = (
        tuple(track[start : start + step] for track in tracks)
        for start in range(0, len(tracks[0]), step)
    )
    choose = side and partial(face_on_side, Clip("pair", open_video(path), face=side))
    write_feature_file(path, stretches, make_descriptor(settings), settings, choose)
    return path


def by_run(module, track):
    expected = np.full((len(track), module.n_features), np.nan, np.float32)
    for start, stop in RUNS:
        expected[start:stop] = module(track.faces[start:stop])
    return expected


@pytest.fixture(scope="module")
def track(demo_track):
    return with_runs(demo_track, RUNS, 300)


@pytest.fixture(scope="module")
def path(track, tmp_path_factory):
    return write(tmp_path_factory.mktemp("features") / "clip.h5", SMALL, track)


@pytest.mark.parametrize("resumed", [16, 21])
def test_no_window_reaches_across_a_pause(demo_track, tmp_path, resumed):
    time_s = demo_track.time_s[:40] + 60 * (np.arange(40) >= resumed)
    paused = replace(demo_track[:40], time_s=time_s)
    expected = torch.cat([*map(LPQTOP(blocks=(2, 2)), paused.faces.tensor_split([resumed]))])
    found = aupt.load_features(write(tmp_path / "paused.h5", SMALL, paused))
    np.testing.assert_array_equal(found[:], expected)


@pytest.mark.parametrize("window", [3, 4, 11, 41])
def test_any_selection_equals_the_module_on_each_run(track, path, window):
    expected = by_run(LPQTOP(blocks=(2, 2), window=window), track)
    features, rng = aupt.load_features(path, window), np.random.default_rng(window)
    assert features.shape == expected.shape
    indices = [0, 2, -4, slice(None), slice(5, 5), slice(None, None, -7), [], track.tracked]
    indices += [slice(*sorted(rng.integers(300, size=2))) for _ in range(5)]
    for index in [*indices, rng.integers(-300, 300, 40), (slice(250, 260), [3000, 7]), (9, 255)]:
        np.testing.assert_array_equal(features[index], expected[index], strict=True)
    with pytest.raises(IndexError):
        features[300]


@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("lbp_top", LBPTOP((5, 7, 7), (1, 1))),
        ("lpq", LPQ(blocks=(1, 1))),
        ("lbp", LBP(blocks=(1, 1))),
    ],
)
def test_other_descriptors(track, tmp_path, name, module):
    settings = FeatureSettings(name, (5, 7, 7), (1, 1))
    features = aupt.load_features(write(tmp_path / "a.h5", settings, track, step=7))
    copy = pickle.loads(pickle.dumps(features))
    np.testing.assert_array_equal(np.asarray(copy), by_run(module, track))
    np.testing.assert_array_equal(list(features), features[:])


def test_plain_h5py_reads_it_and_untracked_rows_are_not_stored(track, path):
    with h5py.File(path) as file:
        assert file.attrs["format_version"] == 1
        assert json.loads(file.attrs["settings"])["blocks"] == [2, 2]
        np.testing.assert_array_equal(file["time_s"], track.time_s)
        np.testing.assert_array_equal(file["tracked"], track.tracked)
        np.testing.assert_array_equal(file["landmarks"], track.landmarks)
        counts = file["counts"]
        assert counts.shape == (300, 4, 3, 256)
        np.testing.assert_array_equal(
            counts[7:150], LPQTOP(blocks=(2, 2)).counts(track.faces[7:150])
        )
        assert not counts[:][~track.tracked].any()
        assert counts.id.get_num_chunks() == track.tracked.sum()


def test_a_clip_without_a_face(demo_track, tmp_path):
    features = aupt.load_features(write(tmp_path / "a.h5", SMALL, with_runs(demo_track, [], 20)))
    assert features[:].shape == (20, 3072)
    assert np.isnan(features[:]).all()


def test_a_turned_head_is_left_out_if_asked(demo_track, tmp_path):
    yaw = head_pose(demo_track.landmarks[:60])[:, 0].abs().numpy()
    limit = float(yaw.mean())
    settings = FeatureSettings(blocks=(1, 1), max_yaw=limit)
    features = aupt.load_features(write(tmp_path / "a.h5", settings, demo_track[:60]))
    np.testing.assert_array_equal(features.tracked, yaw <= limit)


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_side_keeps_that_face_only(demo_track, tmp_path, side):
    left, other = demo_track[:20], demo_track[50:70]
    right = replace(other, time_s=left.time_s, landmarks=other.landmarks + 500)
    both = write(tmp_path / "both.h5", SMALL, right, left, side=side)
    alone = write(tmp_path / "alone.h5", SMALL, left if side == "left" else right)
    assert both.read_bytes() == alone.read_bytes()
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("settings", [FeatureSettings(), SMALL, FeatureSettings("lbp_top")])
def test_the_disk_estimate_is_close(demo_track, tmp_path, settings):
    size = write(tmp_path / "a.h5", settings, demo_track[:60]).stat().st_size
    assert size / 60 == pytest.approx(bytes_per_frame(make_descriptor(settings)), rel=0.25)


def test_format_1_gives_the_values_it_always_did():
    """Twelve flat frames with a gap at 5, then a bright square from frame 8 on."""
    features = aupt.load_features(FIXTURE, window=5)
    assert features.shape == (12, 768)
    assert features.time_s.tolist() == [frame / 25 for frame in range(12)]
    assert np.isnan(features[5]).all()
    # Every pixel of a flat clip has code 255, in each plane.
    assert (features[:5, [255, 511, 767]] == 1).all()
    faces = torch.full((6, 200, 200), 60, dtype=torch.uint8)
    faces[2:, 50:150, 50:150] = 200
    expected = LPQTOP(blocks=(1, 1), window=5, backend="conv3d")(faces)
    np.testing.assert_array_equal(features[6:], expected)


def test_a_newer_file_says_so(tmp_path):
    with h5py.File(path := shutil.copy(FIXTURE, tmp_path), "r+") as file:
        file.attrs["format_version"] = 2
    with pytest.raises(aupt.InputError, match="newer aupt"):
        aupt.load_features(path)


def test_damage_is_reported_and_never_changes_a_value(tmp_path):
    whole, expected = FIXTURE.read_bytes(), aupt.load_features(FIXTURE)[:]
    path, refusals = tmp_path / "damaged.h5", []
    flips = np.random.default_rng(0).integers(len(whole), size=60)
    for content in [whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :] for at in flips]:
        path.write_bytes(content)
        try:
            np.testing.assert_array_equal(aupt.load_features(path)[:], expected)
        except aupt.InputError as error:
            refusals.append(str(error))
    assert len(refusals) > 10
    assert all("damaged" in refusal for refusal in refusals)


@pytest.mark.parametrize("length", [0, 100, -1])
def test_a_file_that_is_cut_off(tmp_path, length):
    (path := tmp_path / "cut.h5").write_bytes(FIXTURE.read_bytes()[:length])
    with pytest.raises(aupt.InputError, match=r"cut\.h5: .*damaged"):
        aupt.load_features(path)


def test_other_mistakes_name_their_cause(tmp_path):
    with pytest.raises(aupt.InputError, match="no such file"):
        aupt.load_features(tmp_path / "missing.h5")
    with pytest.raises(aupt.UsageError, match="at least 3 frames"):
        aupt.load_features(FIXTURE, window=2)
    h5py.File(path := tmp_path / "other.h5", "w").close()
    with pytest.raises(aupt.InputError, match="not a file from aupt extract"):
        aupt.load_features(path)


def test_a_file_that_was_replaced_is_not_mixed_with_the_old(path, tmp_path):
    features = aupt.load_features(copy := shutil.copy(FIXTURE, tmp_path / "a.h5"))
    shutil.copy(path, copy)
    with pytest.raises(aupt.InputError, match="has changed"):
        features[0]
