"""One clip: a performance, its labels and its pictures."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from tools.render.avatar import EYES, Part
from tools.render.camera import Camera
from tools.render.creases import Creases
from tools.render.curves import Take
from tools.render.identity import Person
from tools.render.labels import JAW_DROP, LIP_GAP, Label, label, measured_labels, passes_for_speech
from tools.render.light import Light, Shader
from tools.render.motion import Motion, move
from tools.render.mouth import MouthGauge
from tools.render.raster import rasterise, shade
from tools.render.rig import Curves, morph_weights, play
from tools.render.script import write_script
from tools.render.speech import babble

NECK = np.array([0, -0.07, -0.085], np.float32)  # the point about which the head turns
EYES_APART = 0.15  # in the texture, as a share of its side


@dataclass(frozen=True)
class Performance:
    weights: list[dict[str, float]]  # of the morphs, in each frame
    actions: Curves  # each action's intensity on its stronger side
    lip_gap: np.ndarray  # (T,) millimetres
    motion: Motion
    labels: list[Label]


def perform(rng: np.random.Generator, take: Take, person: Person) -> Performance:
    script, speech = write_script(rng, take), babble(rng, take)
    sides, motion = play(rng, take, script), move(rng, take, speech.voice)
    curves = morph_weights(rng, take, sides, person.rest, speech, motion)
    weights = [{morph: curve[t] for morph, curve in curves.items()} for t in range(take.frames)]
    gauge = MouthGauge(person.avatar)
    meshes = map(person.avatar.posed, weights)
    lip_gap, jaw_drop = np.array([(gauge.lip_gap(m), gauge.jaw_drop(m)) for m in meshes]).T
    labels = [
        label(au, event, take.frames)
        for au, events in script.items()
        for event in events
        if not (au == "AU12" and passes_for_speech(event, speech.voice))
    ]
    labels += measured_labels("AU25", lip_gap, LIP_GAP)
    labels += measured_labels("AU26", jaw_drop, JAW_DROP)
    return Performance(
        weights=weights,
        actions={
            action: np.maximum(left, sides["R"][action]) for action, left in sides["L"].items()
        },
        lip_gap=lip_gap,
        motion=motion,
        labels=[row for au in take.aus for row in labels if row.au == f"AU{au}"],
    )


class Studio:
    """Films one person."""

    def __init__(self, rng: np.random.Generator, person: Person) -> None:
        self.person, avatar = person, person.avatar
        self.shader, self.creases = Shader(avatar), Creases(rng, avatar)
        # Hair, which comes last, is loose sheets and shows from both sides.
        self.solid = int((avatar.parts[avatar.triangles[:, 0]] != Part.HAIR).sum())
        self.eyes = [(np.flatnonzero(avatar.parts == eye), avatar.eye_centre(eye)) for eye in EYES]

    def film(
        self, rng: np.random.Generator, take: Take, performance: Performance, camera: Camera
    ) -> Iterator[np.ndarray]:
        """The (size, size, 3) uint8 picture of each frame."""
        avatar, motion = self.person.avatar, performance.motion
        light = Light.draw(rng, spread=1 if take.natural else 0.25)
        texture = self._texture(rng, take, camera)
        uv = (avatar.uv * texture.shape[1::-1]).astype(np.float32)
        depths = self.creases.depths(performance.actions)
        turns = Rotation.from_euler("YXZ", motion.head, degrees=True).as_matrix()
        looks = Rotation.from_euler("YX", motion.gaze, degrees=True).as_matrix()
        for t in range(len(performance.weights)):
            positions = self._place(performance.weights[t], looks[t], turns[t], motion.sway[t])
            lit = np.empty((len(positions), 5), np.float32)
            lit[:, :4] = self.shader(positions, turns[t], light, performance.lip_gap[t])
            lit[:, 4] = depths[t] @ self.creases.regions
            points = camera.project(positions) * np.float32(2)
            nearest, _ = rasterise(points, avatar.triangles, 2 * take.size, self.solid)
            image = shade(nearest, points, avatar.triangles, uv, lit, texture, camera.backdrop)
            if glasses := self.person.glasses:
                wire = camera.project(self._turn(glasses.wire, 1, turns[t], motion.sway[t]))
                image = glasses.over(image, wire[:, :2], camera.eye_pixels)
            yield camera.expose(rng, image)

    def _texture(self, rng: np.random.Generator, take: Take, camera: Camera) -> np.ndarray:
        """Colours and creases, a little finer than the picture so that they do not shimmer."""
        side = round(1.3 * camera.eye_pixels / EYES_APART)
        colours = self.person.avatar.texture.resize((2 * side, side), Image.Resampling.LANCZOS)
        tan = np.exp(rng.uniform(-0.25, 0.25)) if take.natural else 1
        texture = np.full((side, 2 * side, 4), 128, np.uint8)
        texture[..., :3] = (255 * np.linspace(0, 1, 256) ** tan).round()[np.asarray(colours)]
        texture[:, :side, 3] = self.creases.texture(side)
        return texture

    def _place(
        self, weights: dict[str, float], look: np.ndarray, turn: np.ndarray, sway: np.ndarray
    ) -> np.ndarray:
        """Pose the face, turn the eyes, then the head, and shift the whole body."""
        positions = self.person.avatar.posed(weights)
        for ball, centre in self.eyes:
            positions[ball] = (positions[ball] - centre) @ look.T + centre
        return self._turn(positions, 0.15 + 0.85 * self.person.avatar.head, turn, sway)

    def _turn(
        self, positions: np.ndarray, share: np.ndarray | int, turn: np.ndarray, sway: np.ndarray
    ) -> np.ndarray:
        """Each point follows its `share` of the head's turn."""
        # Coordinates first: NumPy is several times faster along the long axis.
        points = positions.T * self.person.stretch.astype(np.float32)[:, None]
        points = np.ascontiguousarray(points)
        swing = (turn - np.eye(3)).astype(np.float32) @ (points - NECK[:, None])
        points += share * swing + sway.astype(np.float32)[:, None]
        return np.ascontiguousarray(points.T)
