"""The whole tool, on a flat face whose lower half slides down to show a white tooth."""

from dataclasses import replace

import av
import numpy as np
import pytest
from PIL import Image

from aupt.facs import Phase
from aupt.formats.labels import read_labels
from tools.render import __main__ as command
from tools.render.avatar import Mesh, assemble
from tools.render.avatar_rig import AVATAR_RIG
from tools.render.camera import Camera
from tools.render.clip import Studio, perform
from tools.render.corpus import Plan, read_manifest, render_head
from tools.render.curves import Event, Take
from tools.render.glasses import Glasses
from tools.render.identity import personify
from tools.render.mouth import MouthGauge
from tools.render.sources import Source

LIPS = -0.07
DROPS = {"MouthOpen": 0.016, "AE_AA": 0.03, "Ax_E": 0.01}  # metres at weight 1
MORPHS = AVATAR_RIG.morphs
TEXTURE = Image.fromarray(np.array([[[120, 60, 40]] * 8 + [[255] * 3] * 8] * 16, np.uint8))


def sheet(left, right, bottom, top, z):
    """A grid of 5x5 vertices that faces forward."""
    x, y = np.meshgrid(np.linspace(left, right, 5), np.linspace(bottom, top, 5))
    corners = np.arange(25).reshape(5, 5)[:-1, :-1].reshape(-1, 1)
    triangles = np.vstack([corners + np.array([0, 1, 6]), corners + np.array([0, 6, 5])])
    return np.column_stack([x.ravel(), y.ravel(), np.full(25, z)]), triangles


def mesh(positions, triangles, u, morphs=None):
    positions = positions.astype(np.float32)
    uv, head = np.full((len(positions), 2), u, np.float32), np.ones(len(positions), np.float32)
    return Mesh(positions, triangles, uv, TEXTURE, morphs or {}, {"Head": head})


def render(head, take, plan, folder):
    return render_head(Source("Flat_F_1", "Flat", "F", lambda: head), take, plan, folder)


def eye(x):
    positions, triangles = sheet(-0.007, 0.007, -0.007, 0.007, 0)
    positions[:, 2] = np.sqrt(0.012**2 - (positions**2).sum(1))
    positions[:, 2] -= positions[:, 2].mean()
    return mesh(positions + np.array([x, 0, 0]), triangles, 0.2)


@pytest.fixture(scope="module")
def avatar():
    upper, triangles = sheet(-0.06, 0.06, LIPS, 0.06, 0.02)
    lower, _ = sheet(-0.06, 0.06, -0.12, LIPS, 0.02)
    skin, jaw = np.vstack([upper, lower]), np.arange(50) >= 25
    morphs = {f"h_expressions.{m}_h": np.outer(jaw, (0, -DROPS.get(m, 0), 0)) for m in MORPHS}
    morphs["h_expressions.MPB_Up_h"] = np.outer(np.isclose(skin[:, 1], LIPS), (0, 0, -1e-3))
    teeth = {f"h_teeth.t_{m}_h": np.tile((0, -drop, 0), (25, 1)) for m, drop in DROPS.items()}
    return assemble(
        {
            "H_DDS_HighRes": mesh(skin, np.vstack([triangles, triangles + 25]), 0.2, morphs),
            "h_L_eye": eye(0.03),
            "h_R_eye": eye(-0.03),
            "h_TeethUp": mesh(*sheet(-0.03, 0.03, -0.1, -0.06, 0.012), 0.8),
            "h_TeethDown": mesh(*sheet(-0.02, 0.02, -0.09, -0.08, 0.01), 0.8, teeth),
        }
    )


@pytest.mark.parametrize("millimetres", [0, 1, 6, 20])
def test_the_gauge_measures_a_known_opening(avatar, millimetres):
    gauge, posed = MouthGauge(avatar), avatar.posed({"MouthOpen": millimetres / 16})
    assert gauge.lip_gap(posed) == pytest.approx(millimetres, abs=0.3)
    assert gauge.jaw_drop(posed) == pytest.approx(millimetres, abs=1e-3)


def test_the_mouth_is_labelled_from_the_mesh_during_speech(avatar):
    rng, take = np.random.default_rng(1), Take((26,), 250, 25, 64, natural=True, calm=True)
    performance = perform(rng, take, personify(rng, avatar, natural=False))
    chin = avatar.positions[:, 1].argmin()
    drop = 1000 * (avatar.positions[chin, 1] - performance.meshes[:, chin, 1])
    states = np.zeros(take.frames)
    for row in performance.labels:
        states[row.start_frame : row.end_frame + 1] += 1 if row.status else 2
    np.testing.assert_array_equal(states, np.digitize(drop, (3.2, 4)))
    assert len(performance.labels) > 5


def test_the_picture_shows_teeth_when_the_labels_say_so(avatar, tmp_path):
    take = Take((25,), 120, 25, 96, natural=False)
    (entry,) = render(avatar, take, Plan(1, 1, 0, 0), tmp_path)
    with av.open(tmp_path / entry.video) as video:
        blue = np.array([frame.to_ndarray(format="rgb24")[..., 2] for frame in video.decode()])
    mouth = blue[:, 55:74, 44:52].max((1, 2))
    phases = read_labels(tmp_path / entry.labels, take.seconds).phases("AU25")
    assert mouth[phases == Phase.APEX].min() > mouth[phases == Phase.NEUTRAL].max() + 40
    assert (entry.subject, entry.group, entry.sex, entry.aus) == ("Flat_F_1", "Flat", "F", "AU25")


def test_a_clip_depends_on_its_seed_and_not_on_other_clips(avatar, tmp_path):
    def first_clip(folder, clips, seed):
        take = Take((12, 25, 45), 20, 25, 48, natural=True)
        entry = render(avatar, take, Plan(1, clips, 0, seed), tmp_path / folder)[0]
        return [(tmp_path / folder / file).read_bytes() for file in (entry.video, entry.labels)]

    assert first_clip("a", clips=1, seed=5) == first_clip("b", clips=2, seed=5)
    assert first_clip("c", clips=1, seed=5) != first_clip("d", clips=1, seed=6)


def test_stills_are_subjects_of_their_own_in_their_avatars_fold(avatar, tmp_path):
    take = Take((12, 25), 40, 25, 48, natural=True)
    entries = render(avatar, take, Plan(2, 1, 3, 0), tmp_path)
    assert len({entry.subject for entry in entries}) == 8
    assert len({entry.fold for entry in entries} - {""}) == 1
    for still in entries[1:4]:
        with Image.open(tmp_path / still.video) as photograph:
            assert photograph.format == "JPEG"
        coding = read_labels(tmp_path / still.labels, take.seconds[:1])
        assert len(coding.phases("AU12")) == 1


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_persons_left_is_on_the_pictures_right(avatar, mirrored):
    """Here the left half of the smile pulls the left half of the lower face aside."""
    rng, take = np.random.default_rng(0), Take((12,), 12, 25, 96, natural=False)
    x, y, _ = avatar.positions.T
    morphs = {name: 0 * morph for name, morph in avatar.morphs.items()}
    for side, sign in (("L", 1), ("R", -1)):
        morphs[f"{side}corner"] = np.outer((sign * x > 0.04) & (y < -0.05), (sign * 0.03, 0, 0))
    head = replace(avatar, morphs=morphs)
    person = replace(personify(rng, head, natural=False), mirrored=mirrored)
    performance = perform(rng, take, person, {"AU12": [Event(1, 2, 3, 4, 1, asymmetry=1)]})
    camera = replace(Camera.draw(rng, take), backdrop=np.zeros((96, 96, 3), np.float32))
    rest, _, apex, *_ = Studio(rng, head).film(rng, take, performance, camera)
    gained = (apex[..., 0] > 40) & (rest[..., 0] < 20)
    assert performance.labels[0].peak_asymmetry == 1
    assert gained[:, 48:].sum() > 20 > gained[:, :48].sum()


def test_the_command_chooses_by_number_and_appends(avatar, tmp_path, monkeypatch):
    heads = [Source(f"London_{n:03}", "Flat", "F", lambda: avatar, n) for n in (2, 3, 4, 6)]
    monkeypatch.setattr(command, "photo_heads", lambda *_: heads)

    def subjects(options):
        common = "--photos a b --clips 1 --frames 2 --size 32 --aus 12 14"
        command.main(["-o", str(tmp_path), *common.split(), *options.split()])
        entries = read_manifest(tmp_path / "manifest.csv")
        assert {entry.aus for entry in entries} == {"AU12"}  # an avatar cannot show AU14
        return [int(entry.subject[-3:]) for entry in entries]

    assert subjects("--exclude-every 3") == [2, 4]
    assert subjects("--only 4 6 --append") == [2, 4, 6]
    assert subjects("--only-every 3 --exclude 6") == [3]
    with pytest.raises(SystemExit):
        subjects("--only 5")


def test_glasses_frame_the_eyes_and_leave_them_clear():
    glasses, white = Glasses.draw(np.random.default_rng(0)), np.full((200, 200, 3), 255.0)
    drawn = glasses.over(white, 100 + 1000 * glasses.wire[:, :2], eye_pixels=63).mean(2) < 250
    for eye in (68, 132):
        assert not drawn[96:104, eye - 12 : eye + 12].any()
        assert drawn[:96, eye].any()
        assert drawn[104:, eye].any()
