"""Make a photo head: ICT-FaceKit's head, fitted to a portrait and textured with it."""

import numpy as np
from PIL import Image

from tools.render.facekit import FaceKit
from tools.render.fit import fit_head
from tools.render.head import EYES, IN_MOUTH, Head, Part, bump, sphere_centre
from tools.render.photo_rig import PHOTO_RIG
from tools.render.portrait import Portrait
from tools.render.retouch import EYE_SPAN, Retouched, paint_head

UPPER_LID = {"L": [42, 43, 44, 45], "R": [36, 37, 38, 39]}  # among the kit's landmarks
SPOKES = 72  # of the sheet that carries the hair
# The right half of the sheet that carries the shoulders, in metres from the eyes.
SHOULDERS = ((0.05, -0.14), (0.1, -0.175), (0.19, -0.21), (0.22, -0.42))


def photo_head(rng: np.random.Generator, kit: FaceKit, portrait: Portrait) -> Head:
    fit, retouched = fit_head(kit, portrait.points), Retouched(portrait)
    positions, parts = fit.positions.copy(), kit.parts
    uv = fit.pixels(positions) / portrait.image.width
    centres, offset = [], portrait.pupil_offset() / abs(fit.scale)
    for k, eye in enumerate(EYES):
        ball = parts == eye
        centres.append(centre := sphere_centre(positions[ball]))
        # Without its bulging cornea, an eyeball can turn behind the lids.
        rays = positions[ball] - centre
        lengths = np.linalg.norm(rays, axis=1, keepdims=True)
        positions[ball] = centre + rays / lengths * np.median(lengths)
        # The pupil lies where the portrait has it, relative to the corners of the eye.
        corners = positions[kit.landmarks[UPPER_LID["LR"[k]]][[0, 3]], :2].mean(0)
        flat = positions[ball, :2] - corners - offset * (1 - 2 * k, 1)
        uv[ball] = (1.5, 0.5) + flat * (1, -1) / EYE_SPAN
    # People differ in how much of their upper teeth they show.
    front = (parts == Part.UPPER_TEETH) & (np.abs(positions[:, 0]) < 0.008)
    edge = positions[kit.landmarks[62], 1] - rng.uniform(0.0015, 0.004)
    positions[np.isin(parts, IN_MOUTH[:3]), 1] += edge - positions[front, 1].min()
    origin = np.mean(centres, axis=0) + np.array((0, 0, 0.004))

    sheets, sheet_triangles = _sheets(retouched, fit.pixels(origin[None])[0], abs(fit.scale))
    uv = np.vstack([uv, fit.pixels(sheets + origin) / portrait.image.width])
    positions = np.vstack([positions - origin, sheets]).astype(np.float32)
    parts = np.concatenate([parts, np.full(len(sheets), Part.HAIR)])
    marks = positions[kit.landmarks]
    padding = ((0, len(sheets)), (0, 0))
    morphs = {name: np.pad(shape, padding) for name, shape in kit.shapes.items()}
    # The lids of a narrow eye have less far to go.
    opening = np.ptp(marks[[37, 41], 1]) / np.ptp(kit.neutral[kit.landmarks[[37, 41]], 1])
    for name in morphs:
        if name.startswith(("eyeSquint", "eyeLookDown")):
            morphs[name] *= min(opening, 1.1)
    morphs |= _extra_morphs(positions, parts == Part.SKIN, marks)
    positions += _sealing(positions, parts == Part.SKIN, marks, morphs)
    # The neck's share of a turn falls off below the jaw, which rises towards the ears.
    below = marks[8, 1] + 0.55 * (marks[8, 2] - positions[:, 2]).clip(0, 0.11) - positions[:, 1]
    turning = (1.2 - below / 0.06).clip(0, 1)
    turning[len(kit.neutral) : len(kit.neutral) + SPOKES + 1] = 1

    side = retouched.image.width
    texture = Image.new("RGB", (2 * side, side))
    texture.paste(retouched.image)
    texture.paste(retouched.eyeball(rng).resize((side, side)), (side, 0))
    triangles = np.vstack([kit.triangles, sheet_triangles + len(kit.neutral)]).astype(np.int32)
    margins = [kit.landmarks[UPPER_LID[side]] for side in "LR"]
    head = Head(
        positions=positions,
        triangles=triangles,
        uv=(uv * (0.5, 1)).clip(0, 1).astype(np.float32),
        texture=texture,
        morphs=morphs,
        parts=parts,
        turning=turning.astype(np.float32),
        mouth=marks[[62, 66]].mean(0),
        rig=PHOTO_RIG,
    )
    return paint_head(rng, head.with_lids_that_shut(), retouched, marks, margins)


def _sealing(
    positions: np.ndarray, skin: np.ndarray, marks: np.ndarray, morphs: dict[str, np.ndarray]
) -> np.ndarray:
    """(V, 3): lifts the lower lip over the slit that the kit has at rest."""
    lower_lip = (morphs["jawOpen"][:, 1] / morphs["jawOpen"][:, 1].min() * 2 - 0.5).clip(0, 1)
    lift = skin * lower_lip * bump(positions, marks[66], (0.025, 0.015, 0.03))
    return np.outer(lift, (0, 0.0009, 0))


def _sheets(retouched: Retouched, eyes: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """The vertices and triangles of two fans behind the face, for the hair and the shoulders."""
    angles = np.linspace(-0.3 * np.pi, 1.3 * np.pi, SPOKES)
    rays = np.column_stack([np.cos(angles), np.sin(angles)])
    reach = retouched.outline(eyes, rays * (1, -1)) / scale
    hair = np.vstack([(0, 0), rays * reach[:, None]])
    half = np.array(SHOULDERS)
    shoulders = np.vstack([(0, -0.42), half[::-1], half * (-1, 1)])
    spokes = [(0, k, k + 1) for k in range(1, SPOKES)]
    ribs = np.array([(0, k, k + 1) for k in range(1, len(shoulders) - 1)]) + len(hair)
    depths = np.repeat([-0.085, -0.075], [len(hair), len(shoulders)])
    return np.column_stack([np.vstack([hair, shoulders]), depths]), np.vstack([spokes, ribs])


def _extra_morphs(
    positions: np.ndarray, skin: np.ndarray, marks: np.ndarray
) -> dict[str, np.ndarray]:
    """What the kit's shapes do too faintly: the inner brow drawn in and down, or up, the lower lid
    raised, the corner of the mouth turned up, and the lips thinned."""

    def soft(centre: np.ndarray, radii: tuple[float, ...]) -> np.ndarray:
        return skin * np.exp(-(((positions - centre) / radii) ** 2).sum(1))

    morphs = {}
    for side, sign, brow, lid, corner in (("L", 1, 22, [46, 47], 54), ("R", -1, 21, [40, 41], 48)):
        lower, upper = marks[lid].mean(0), marks[UPPER_LID[side][1:3]].mean(0)
        above_eye = ((positions[:, 1] - upper[1]) / 0.008).clip(0, 1)
        inner = soft(marks[brow] + (sign * 0.005, 0, 0), (0.02, 0.022, 0.04)) * above_eye
        inwards = (sign * positions[:, 0] / 0.012).clip(0, 1)
        morphs[f"knit_{side}"] = np.outer(inner, (0, -0.003, 0.001))
        morphs[f"knit_{side}"][:, 0] = -sign * 0.004 * inner * inwards
        morphs[f"innerLift_{side}"] = np.outer(inner, (0, 0.005, 0))
        opening = upper[1] - lower[1]
        below = ((upper[1] - 0.3 * opening - positions[:, 1]) / (0.5 * opening)).clip(0, 1)
        tight = soft(lower, (0.012, 0.009, 0.02)) * below
        morphs[f"lidTight_{side}"] = np.outer(tight, (0, 0.3 * opening, 0.0006))
        morphs[f"curl_{side}"] = np.outer(soft(marks[corner], (0.016, 0.018, 0.03)), (0, 0.004, 0))
    mouth = marks[[62, 66]].mean(0)
    lips = skin * bump(positions, mouth, (0.03, 0.016, 0.03)) * (mouth[1] - positions[:, 1])
    morphs["thin"] = np.outer(lips, (0, 0.4, 0))
    return {name: morph.astype(np.float32) for name, morph in morphs.items()}
