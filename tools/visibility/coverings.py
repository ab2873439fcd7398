"""Things that hide a part of a face, and things that do not although they may look so.

Lengths are in distances between the outer corners of the eyes, which is about 9 cm.
"""

import numpy as np

from aupt.face.landmarks import LEFT_EYE, LEFT_EYE_CORNERS, LIPS, RIGHT_EYE, RIGHT_EYE_CORNERS
from tools.visibility.painting import SIZE, Painting, blurred, oval, polygon, strokes

_MOUTH, _NOSE, _BRIDGE, _CHIN, _FOREHEAD = 13, 4, 168, 152, 151
_TARGETS = (_MOUTH, _MOUTH, _MOUTH, _NOSE, _BRIDGE, 159, 386, 105, 334, _CHIN, _FOREHEAD, 132, 361)
_JAW = [234, 93, 132, 58, 172, 136, 150, 176, 152, 400, 379, 365, 397, 288, 361, 323, 454]
_OUTER_LIPS = [*LIPS[:11], *LIPS[19:10:-1]]


def hand(canvas: Painting) -> None:
    """A palm with a wrist and five fingers, from spread to closed, or curled into a fist."""
    rng, skin = canvas.rng, canvas.skin()
    along = canvas.unit * np.exp(1j * rng.normal(-np.pi / 2, 1.2)) * rng.uniform(0.85, 1.25)
    knuckles = canvas.near(rng.choice(_TARGETS), 0.13) - along * rng.uniform(-0.3, 0.55)
    relief, spread = rng.uniform(0.1, 1), 0.2 * rng.random() ** 3
    length, side = rng.choice([0.35, 0.7, 0.85, 0.9]), rng.choice([-1j, 1j])
    palm = polygon(oval(knuckles - 0.45 * along, 0.56 * along, 0.8, 0.6))
    wrist = strokes([knuckles - along * np.array([0.9, 3])], 0.65 * abs(along))
    thumb = knuckles + along * np.array([-0.7 + 0.3 * side, -0.3 + 0.6 * side, 0.1 + 0.7 * side])
    canvas.paint(strokes([thumb], 0.24 * abs(along)), skin, relief)
    canvas.paint(np.maximum(palm, wrist), skin, relief)
    bend, nails = rng.normal(0, 0.15), []
    for place, share in zip((-1.5, -0.5, 0.5, 1.5), (0.78, 0.95, 1, 0.92), strict=True):
        turns = place * spread * side.imag + bend * np.arange(3) + rng.normal(0, 0.03)
        joints = np.cumsum([-0.05, *(length * share / 3 * np.exp(1j * turns))])
        finger = knuckles + along * (joints + 0.215 * place * side)
        canvas.paint(strokes([finger], 0.22 * abs(along)), skin * rng.uniform(0.95, 1.05), relief)
        nails.append(finger[-1] - along * np.array([0.06, 0]))
    if rng.random() < 0.5:
        varnish = (
            canvas.colour()
            if rng.random() < 0.3
            else skin * np.array([1.1, 1.05, 1.12], np.float32)
        )
        canvas.paint(strokes(nails, 0.12 * abs(along)), varnish)


def mask(canvas: Painting) -> None:
    """A mask or a scarf. Its top lies anywhere from the bridge of the nose to below the lips."""
    rng, points, unit = canvas.rng, canvas.points, canvas.unit
    top = points[rng.choice([6, 197, 197, 195, 195, 5, 2, 2, 18])]
    ear = rng.integers(3)
    jaw = points[_JAW[ear : len(_JAW) - ear]]
    jaw = top + (jaw - top) * rng.uniform(0.85, 1.2)
    x = np.linspace(0, 1, 9)
    arch = np.sin(np.pi * x) ** rng.uniform(0.7, 2.5) * (top - (jaw[0] + jaw[-1]) / 2)
    shape = polygon(np.concatenate([jaw, jaw[-1] + x * (jaw[0] - jaw[-1]) + arch]))
    cloth = canvas.material() if rng.random() < 0.9 else canvas.skin()
    if rng.random() < 0.6:
        across = (2 * x - 1) + 1j * rng.uniform(-0.2, 0.3) * np.sin(np.pi * x)
        pleats = [top + unit * (across + 1j * y) for y in rng.uniform(0.1, 1.1, rng.integers(1, 6))]
        cloth = (
            cloth * (1 - rng.uniform(0.1, 0.6) * strokes(pleats, 2, rng.uniform(0.5, 2)))[..., None]
        )
    canvas.paint(shape, cloth, rng.random())


def cup(canvas: Painting) -> None:
    """A cup, a bottle or a can, tilted towards the mouth."""
    rng = canvas.rng
    down = 1j * canvas.unit * np.exp(1j * rng.normal(0, 0.4))
    rim, width, height = canvas.near(_MOUTH, 0.13), rng.uniform(0.25, 0.55), rng.uniform(0.4, 0.8)
    body = oval(rim + (height - 0.2) * down, height * down, width / height, rng.uniform(0.2, 0.6))
    canvas.paint(polygon(body), canvas.material(), rng.random())
    opening = oval(rim - 0.15 * down, width * down * 1j, rng.uniform(0.1, 0.5))
    canvas.paint(polygon(opening), canvas.colour(), rng.random())


def microphone(canvas: Painting) -> None:
    """A ball on a stem, from a headset's to one with a large windshield."""
    rng, size = canvas.rng, abs(canvas.unit)
    head, radius = canvas.near(17, 0.17), rng.uniform(0.08, 0.45)
    down = 1j * canvas.unit * np.exp(1j * rng.normal(0, 0.7))
    canvas.paint(strokes([head + down * np.array([0, 3])], radius * size), canvas.colour() / 3, 0.5)
    foam = canvas.material() * rng.uniform(0.1, 1)
    canvas.paint(polygon(oval(head, radius * down, rng.uniform(0.7, 1))), foam, 1)


def hair(canvas: Painting) -> None:
    """A fringe, straight or swept aside, that ends anywhere from the forehead to the cheeks."""
    rng, unit = canvas.rng, canvas.unit
    reach, slant, sweep = rng.uniform(-0.4, 0.15), rng.normal(0, 0.35), rng.normal(0, 0.25)
    tone, along = _hair_colour(rng), np.linspace(0, 1, 5)
    for shade in rng.uniform(0.6, 1.4, 4):
        x = rng.uniform(-0.85, 0.85, (70, 1))
        y = reach + slant * x + rng.normal(0, 0.04, x.shape)
        lines = x + sweep * (along**2 - 1) + 1j * (y + 1) * along - 1j
        lines += rng.normal(0, 0.01, lines.shape)
        locks = strokes(canvas.points[_BRIDGE] + unit * lines, int(rng.integers(1, 4)))
        canvas.paint(locks, shade * tone * canvas.mottle(0.3))


def dark_glasses(canvas: Painting) -> None:
    _glasses(canvas, opacity=canvas.rng.uniform(0.88, 1.1))


def thing(canvas: Painting) -> None:
    """A random shape of any material, so that what is learned is not the shapes above."""
    rng = canvas.rng
    axis = canvas.unit * rng.uniform(0.25, 1.2) * np.exp(1j * rng.normal(0, 0.6))
    centre = canvas.near(rng.choice(_TARGETS), 0.18)
    outline = oval(0, axis, rng.uniform(0.2, 0.9), rng.uniform(0.05, 1.3))
    waves = np.sin(np.angle(outline) * rng.integers(2, 7) + rng.uniform(0, 7))
    shape = polygon(centre + outline * (1 + 0.3 * rng.random() ** 2 * waves), rng.uniform(0.3, 3))
    surface = canvas.material() if rng.random() < 0.7 else canvas.skin()
    canvas.paint(shape, surface, max(rng.uniform(-0.5, 1), 0))


def edge(canvas: Painting) -> None:
    """The picture ends across the face. Beyond it the tracker repeats its last pixels."""
    rng = canvas.rng
    side = rng.choice(4, p=[0.5, 0.15, 0.2, 0.15])
    pixels, covered = (np.rot90(own, -side) for own in (canvas.pixels, canvas.covered))
    last = int(SIZE * rng.uniform(0.48, 0.78))
    pixels[last:], covered[last:] = pixels[last - 1] if rng.random() < 0.7 else 0, 1


def clear_glasses(canvas: Painting) -> None:
    _glasses(canvas, opacity=0.4 * canvas.rng.random() ** 3)


def beard(canvas: Painting) -> None:
    """A moustache, often with a beard. It leaves the lips free, or just overhangs the upper one."""
    rng, points, down = canvas.rng, canvas.points, 1j * canvas.unit
    lips = points[_OUTER_LIPS]
    region = polygon(np.array([*points[[57, 203, 2, 423, 287]], *points[[291, 13, 61]]]), 2)
    if rng.random() < 0.7:
        jaw = points[_JAW[2:-2]] + rng.uniform(0, 0.25) * down
        region = np.maximum(region, polygon(np.array([*jaw, *points[[425, 2, 205]]]), 4))
    region *= 1 - polygon(lips + rng.uniform(0, 0.03) * down * (lips.imag < lips.imag.mean()), 1.5)
    whiskers = blurred(np.repeat(rng.random((SIZE // 4, SIZE)), 4, 0), 0.6)
    density = (rng.uniform(0.4, 1.3) + whiskers - 0.5).clip(0, 1)
    colours = _hair_colour(rng) * (0.4 + 1.2 * np.roll(whiskers, 9, 1))[..., None]
    canvas.paint(region * density, colours, covers=False)


def make_up(canvas: Painting) -> None:
    """Lipstick, eye shadow, and brows that are darkened or as faint as fair ones."""
    rng, points, size = canvas.rng, canvas.points, abs(canvas.unit)
    lips = polygon(points[_OUTER_LIPS]) * (1 - polygon(points[[*LIPS[20:31], *LIPS[39:30:-1]]]))
    lids = strokes(points[[[130, 29, 27, 56], [359, 259, 257, 286]]], 0.07 * size, 2)
    brows = strokes(points[[[70, 53, 52, 65, 55], [300, 283, 282, 295, 285]]], 0.11 * size, 2)
    for shape in (lips, lids):
        tint = rng.uniform((0.4, 0.2, 0.3), (1.2, 0.9, 1)).astype(np.float32)
        canvas.paint(shape * rng.random(), canvas.pixels * tint, covers=False)
    own = canvas.pixels * 0.5 if rng.random() < 0.3 else canvas.skin()
    canvas.paint(brows * rng.uniform(0, 0.7), own, covers=False)


def closed_eyes(canvas: Painting) -> None:
    """Lids of the face's own skin. Without these, a real blink passes for something in the way."""
    rng, down, size = canvas.rng, 1j * canvas.unit, abs(canvas.unit)
    shade, lashes, lift = rng.uniform(0.7, 1.1), rng.uniform(0.15, 0.7), rng.uniform(0, 0.7)
    for eye in (LEFT_EYE, RIGHT_EYE):
        lower = canvas.points[list(eye[:9])]
        lid = np.array([*lower + 0.015 * down, *canvas.points[list(eye[31:24:-1])]])
        skin = canvas.tone(canvas.points[list(eye[42:47])]) * shade * canvas.mottle(0.1)
        canvas.paint(polygon(lid, 1.2), skin, 0.3 * rng.random(), covers=False)
        line = lower + lift * (np.linspace(lower[0], lower[-1], len(lower)) - lower)
        slit = strokes([line], size * rng.uniform(0.01, 0.035), rng.uniform(0.6, 1.2))
        canvas.paint(slit, skin * lashes, covers=False)


def pressed_lips(canvas: Painting) -> None:
    """Lips that are rolled in until little but the line between them shows."""
    rng, points = canvas.rng, canvas.points
    skin = canvas.tone(points[[164, 165, 391, 43, 273, 200]]) * canvas.mottle(0.08)
    canvas.paint(polygon(points[_OUTER_LIPS], 2) * rng.uniform(0.7, 1), skin, covers=False)
    line = (points[list(LIPS[20:31])] + points[[78, *LIPS[31:40], 308]]) / 2
    slit = strokes([line], abs(canvas.unit) * rng.uniform(0.012, 0.03), rng.uniform(0.6, 1.5))
    canvas.paint(
        slit, skin * np.array([1, 0.8, 0.8], np.float32) * rng.uniform(0.3, 0.65), covers=False
    )


def grimace(canvas: Painting) -> None:
    """A mouth that is pursed, pushed up or pulled aside, further than a rendered one goes."""
    rng = canvas.rng
    stretch = complex(rng.uniform(0.45, 1.1), rng.uniform(0.65, 1.4))
    shift = complex(rng.normal(0, 0.09), rng.uniform(-0.1, 0.03))
    canvas.warp(canvas.points[_MOUTH], rng.uniform(0.35, 0.55), stretch, shift)


COVERINGS = {
    hand: 5,
    thing: 5,
    mask: 2.5,
    dark_glasses: 2,
    hair: 1.5,
    edge: 1.5,
    cup: 1,
    microphone: 1,
}
"""How often each is drawn, relative to the others."""
ADORNMENTS = {
    closed_eyes: 0.18,
    pressed_lips: 0.08,
    beard: 0.15,
    make_up: 0.25,
    grimace: 0.3,
    clear_glasses: 0.22,
}
"""The chance of each, in the order of painting."""


def _glasses(canvas: Painting, opacity: float) -> None:
    rng, points, unit = canvas.rng, canvas.points, canvas.unit
    dark = opacity > 0.5
    width, aspect = rng.uniform(0.22, 0.32), rng.uniform(0.5, 0.95)
    roundness, drop = rng.uniform(0.4, 1.1), rng.uniform(-0.01, 0.08) * 1j * unit
    centres = [points[list(eye)].mean() + drop for eye in (LEFT_EYE_CORNERS, RIGHT_EYE_CORNERS)]
    rims = [oval(centre, width * unit, aspect, roundness) for centre in centres]
    lenses = np.maximum(*map(polygon, rims))
    tint = canvas.colour() * (rng.random() ** 3 if dark else 1) * canvas.mottle(0.6)
    canvas.paint(lenses * min(opacity, 1), tint, covers=dark)
    if rng.random() < 0.6:
        offset = complex(*rng.normal(0, 0.11, 2)) * unit
        axis = unit * rng.uniform(0.02, 0.1) * np.exp(1j * rng.normal())
        glints = sum(polygon(oval(c + offset, axis, 0.6, 0.5), 1.2) for c in centres)
        canvas.paint(
            lenses * glints * rng.uniform(0.2, 0.7), np.array([235] * 3, np.float32), covers=False
        )
    arms = [np.array([rims[0][21], points[127]]), np.array([rims[1][38], points[356]])]
    bridge = np.array([rims[0][37], rims[1][22]])
    frame = strokes([*rims, *arms, bridge], abs(unit) * rng.uniform(0.008, 0.06))
    canvas.paint(frame, canvas.colour() * rng.random(), 0.4 * rng.random(), covers=False)


def _hair_colour(rng: np.random.Generator) -> np.ndarray:
    warmth = np.array([1, 0.78, 0.55], np.float32) ** rng.uniform(0, 1.4)
    return (15 + 200 * rng.random() ** 2) * warmth
