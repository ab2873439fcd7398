"""Photo heads, from a flat kit and a drawn portrait whose proportions differ from the kit's."""

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw

from tools.render.corpus import Plan, render_head
from tools.render.curves import Take
from tools.render.facekit import FaceKit, read_triangles, read_vertices
from tools.render.fit import PAIRS, fit_head
from tools.render.head import Part
from tools.render.photo import photo_head
from tools.render.photo_rig import PHOTO_RIG
from tools.render.portrait import IRISES, JAW, LOWER_LIDS, PUPILS, UPPER_LIDS, Portrait
from tools.render.sources import Source

SKIN, MOLE = (200, 140, 110), (20, 60, 200)
CHEEK = np.array([0.04, -0.035])  # where the mole is: on the person's left


def ellipse(x, y, width, height, turns):
    """Points from the picture's left, over the top."""
    angles = 2 * np.pi * np.array(turns)
    return np.column_stack([x - width * np.cos(angles), y + height * np.sin(angles)])


def jaw(count):
    return ellipse(0, 0, 0.07, 0.115, np.linspace(0, -0.5, count))


def lids(x, turns):
    return ellipse(x, 0, 0.013, 0.005, turns)


LANDMARKS = np.vstack(
    [
        jaw(17),
        *(ellipse(x, 0.016, 0.02, 0.006, np.linspace(0, 0.5, 5)) for x in (-0.032, 0.032)),
        [(0, -0.01 * k) for k in range(4)],
        [(0.006 * k, -0.045) for k in range(-2, 3)],
        *(lids(x, np.arange(6) / 6) for x in (-0.031, 0.031)),
        ellipse(0, -0.07, 0.025, 0.009, np.arange(12) / 12),
        ellipse(0, -0.07, 0.02, 0, np.arange(8) / 8),
    ]
)


def in_portrait(points):
    """The person is 6% wider than the kit, and their head rolls by 0.05 radians."""
    seen = (points * (1.06, 1)) @ (1, 1j) * 1500 * np.exp(0.05j)
    return np.stack([300 + seen.real, 270 - seen.imag], axis=-1)


def grid(x, y, half, count, depth):
    u, v = (a.ravel() for a in np.meshgrid(*[np.linspace(-half, half, count)] * 2))
    corners = np.arange(count**2).reshape(count, count)[:-1, :-1].reshape(-1, 1)
    cells = [corners + np.array(c) for c in ((0, 1, count + 1), (0, count + 1, count))]
    return np.column_stack([x + u, y + v, np.broadcast_to(depth(u, v), u.shape)]), np.vstack(cells)


@pytest.fixture(scope="module")
def kit():
    def ball(u, v):
        return np.sqrt(0.012**2 - u**2 - v**2)

    pieces = {
        Part.SKIN: grid(0, -0.02, 0.1, 41, lambda u, v: 0.02),
        Part.LEFT_EYE: grid(0.031, 0, 0.007, 5, ball),
        Part.RIGHT_EYE: grid(-0.031, 0, 0.007, 5, ball),
        Part.UPPER_TEETH: grid(0, -0.066, 0.005, 3, lambda u, v: 0.01),
        Part.LOWER_TEETH: grid(0, -0.076, 0.005, 3, lambda u, v: 0.008),
    }
    counts = [68, *(len(points) for points, _ in pieces.values())]
    marks = np.column_stack([LANDMARKS, np.full(68, 0.02)])
    neutral = np.vstack([marks, *(points for points, _ in pieces.values())]).astype(np.float32)
    starts = zip(pieces.values(), np.cumsum(counts), strict=False)
    triangles = np.vstack([cells + start for (_, cells), start in starts]).astype(np.int32)
    shapes = {name: np.zeros_like(neutral) for name in PHOTO_RIG.morphs}
    shapes["jawOpen"][neutral[:, 1] < -0.0701, 1] = -0.02
    shapes["eyeBlink_L"][[43, 44], 1] = shapes["eyeBlink_R"][[37, 38], 1] = -0.008
    modes = (neutral * (0.05, 0, 0)).astype(np.float32)[None]
    parts = np.repeat([Part.SKIN, *pieces], counts)
    return FaceKit(neutral, triangles, parts, modes, shapes, np.arange(68))


@pytest.fixture(scope="module")
def portrait():
    points = np.zeros((189, 2))
    points[list(JAW)] = jaw(len(JAW))
    for mark, group in PAIRS.items():
        points[list(group)] = LANDMARKS[mark]
    for side, x in (("R", -0.031), ("L", 0.031)):
        points[list(UPPER_LIDS[side])] = lids(x, np.arange(5) / 8)
        points[list(LOWER_LIDS[side])] = lids(x, -np.arange(5) / 8)
        points[[PUPILS[side], *IRISES[side]]] = x, 0
    image = Image.new("RGB", (600, 600), (225, 225, 225))
    pen = ImageDraw.Draw(image)
    pen.ellipse((175, 90, 425, 460), SKIN)
    pen.circle(tuple(in_portrait(CHEEK)), 9, MOLE)
    return Portrait(image, in_portrait(points))


@pytest.fixture(scope="module")
def head(kit, portrait):
    return photo_head(np.random.default_rng(0), kit, portrait)


def test_obj_polygons_become_triangles_in_metres(tmp_path):
    path = tmp_path / "square.obj"
    path.write_text("v 0 0 0\nv 2 0 0\nv 2 3 0\nv 0 3 1\nvt 0 1\nf 1/1 2/1 3/1 4/1\n")
    np.testing.assert_allclose(read_vertices(path)[3], (0, 0.03, 0.01))
    assert read_triangles(path).tolist() == [[0, 1, 2], [0, 2, 3]]


def test_the_fit_finds_the_face_and_its_proportions(kit, portrait):
    fit = fit_head(kit, portrait.points)
    eyes_and_lips = [36, 39, 42, 45, *range(48, 60)]
    found, true = fit.pixels(fit.positions[eyes_and_lips]), in_portrait(LANDMARKS[eyes_and_lips])
    np.testing.assert_allclose(found, true, atol=0.5)
    width, height = np.ptp(fit.positions[eyes_and_lips, :2], axis=0)
    usual = np.ptp(LANDMARKS[eyes_and_lips], axis=0)
    assert width / height / (usual[0] / usual[1]) == pytest.approx(1.06, abs=0.015)


def test_the_texture_lies_where_it_belongs_and_holds_no_wall(head):
    skin, texture = head.parts == Part.SKIN, np.asarray(head.texture)
    x, y = (head.uv[skin] * (np.array(head.texture.size) - 1)).astype(int).T
    mole = texture[y, x, 2] > 170  # the wall is as blue
    assert mole.any()
    assert np.abs(head.positions[skin][mole, :2] - CHEEK).max() < 0.01


def test_a_lid_is_painted_only_as_it_closes(head):
    rest = head.paint.lids(head.positions)
    for weights, expected in (
        ({"eyeBlink_L": 0}, (False, False)),
        ({"eyeBlink_L": 1}, (True, False)),
    ):
        cover = head.paint.cover(head.posed(weights), 0, rest)
        assert tuple(cover[[43, 38]] > 0.9) == expected


def test_a_photo_head_is_filmed_in_pictures_of_many_shapes(head, tmp_path):
    take, source = Take((6, 14, 25), 2, 25, 64, natural=True), Source("A", "", "F", lambda: head)
    entries = render_head(source, take, Plan(1, 1, 7, 0), tmp_path)
    assert {(entry.kind, entry.aus) for entry in entries} == {("photo", "AU6 AU14 AU25")}
    shapes = set()
    for entry in entries:
        with av.open(tmp_path / entry.video) as video:
            picture = next(video.decode()).to_ndarray(format="rgb24").astype(int)
        height, width, _ = picture.shape
        red, _, blue = picture[height // 2, width // 2]
        assert red > blue
        shapes.add(np.sign(width - height))
    assert len(shapes) > 1
