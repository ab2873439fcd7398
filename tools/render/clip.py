"""One clip: a performance, its labels and its pictures."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from tools.render.acting import act, play, stronger_side
from tools.render.camera import Camera
from tools.render.creases import Creases
from tools.render.curves import Curves, Take
from tools.render.head import EYES, Head, Part
from tools.render.identity import Person
from tools.render.labels import JAW_DROP, LIP_GAP, Label, measured_labels, scripted_labels
from tools.render.light import Light, Shader
from tools.render.motion import Motion, move
from tools.render.mouth import MouthGauge
from tools.render.raster import rasterise, shade
from tools.render.script import Script, write_script
from tools.render.speech import babble

NECK = np.array([0, -0.07, -0.085], np.float32)  # the point about which the head turns
EYE_TURN = 0.8  # drawn eyeballs are larger than real ones, so they turn by this share of the gaze
EYES_APART = 0.15  # in the texture, as a share of its side


@dataclass(frozen=True)
class Performance:
    person: Person
    meshes: np.ndarray  # (T, V, 3) the face in each frame, before the eyes and the head turn
    sides: dict[str, Curves]  # each action's intensity
    lip_gap: np.ndarray  # (T,) millimetres
    motion: Motion
    labels: list[Label]


def perform(
    rng: np.random.Generator, take: Take, person: Person, script: Script | None = None
) -> Performance:
    """Act a script, by default a random one."""
    head = person.head
    script = write_script(rng, take, head.rig.actions) if script is None else script
    played, speech = play(rng, take, script), babble(rng, take)
    motion = move(rng, take, speech["voice"])
    sides = act(rng, take, played, speech, motion)
    if person.mirrored:
        sides, motion = {"L": sides["R"], "R": sides["L"]}, motion.mirrored()
    meshes, gauge = head.posed(head.rig.animate(rng, sides, person.rest)), MouthGauge(head)
    lip_gap, jaw_drop = np.array([(gauge.lip_gap(m), gauge.jaw_drop(m)) for m in meshes]).T
    actions = stronger_side(played) | {"voice": sides["L"]["voice"]}
    labels = scripted_labels(script, actions, take.still)
    labels += measured_labels("AU25", lip_gap, LIP_GAP)
    labels += measured_labels("AU26", jaw_drop, JAW_DROP)
    labels.sort(key=lambda row: row.start_frame)
    coded = [row for au in take.aus for row in labels if row.au == f"AU{au}"]
    return Performance(person, meshes, sides, lip_gap, motion, coded)


class Studio:
    """Films the people made from one head."""

    def __init__(self, rng: np.random.Generator, head: Head) -> None:
        self.head, self.shader, self.creases = head, Shader(head), Creases(rng, head)
        # Hair, which comes last, is loose sheets and shows from both sides.
        self.solid = int((head.parts[head.triangles[:, 0]] != Part.HAIR).sum())
        self.textures: dict[int, Image.Image] = {}

    def film(
        self, rng: np.random.Generator, take: Take, performance: Performance, camera: Camera
    ) -> Iterator[np.ndarray]:
        """The (height, width, 3) uint8 picture of each frame."""
        person, motion, triangles = performance.person, performance.motion, self.head.triangles
        light = Light.draw(rng, spread=1 if take.hard else 0.65 if take.natural else 0.25)
        tan = float(np.exp(rng.uniform(-0.25, 0.3))) if take.natural else 1
        texture = self._texture(camera, tan)
        uv = (self.head.uv * texture.shape[1::-1]).astype(np.float32)
        if paint := self.head.paint:
            colours, lids = 255 * (paint.colours / 255) ** tan, paint.lids(person.head.positions)
        depths = person.lines.depths(performance.sides)
        eyes = [(np.flatnonzero(self.head.parts == e), person.head.eye_centre(e)) for e in EYES]
        turns = Rotation.from_euler("YXZ", motion.head, degrees=True).as_matrix()
        looks = Rotation.from_euler("YX", motion.gaze * EYE_TURN, degrees=True).as_matrix()
        height, width, _ = camera.backdrop.shape
        for t, mesh in enumerate(performance.meshes):
            face, lip_gap = mesh.copy(), performance.lip_gap[t]
            for ball, centre in eyes:
                face[ball] = (face[ball] - centre) @ looks[t].T + centre
            share = 0.15 + 0.85 * self.head.turning
            positions = _turn(face, person.stretch, share, turns[t], motion.sway[t])
            shading = self.shader(positions, turns[t], light, lip_gap)
            lit = np.empty((7, len(positions)), np.float32)
            lit[:3], lit[3:6], lit[6] = shading[:3], shading[3], depths[t] @ self.creases.regions
            if paint:
                cover = paint.cover(face, lip_gap, lids)
                lit[3:6] += cover * lit[:3] * colours
                lit[:3] *= (1 - cover) * paint.lid_shadows(face) / self.shader.baked
            points = camera.project(positions) * np.float32(2)
            nearest, _ = rasterise(points, triangles, 2 * height, 2 * width, self.solid)
            lit = np.ascontiguousarray(lit.T)
            image = shade(nearest, points, triangles, uv, lit, texture, camera.backdrop)
            if glasses := person.glasses:
                wire = _turn(glasses.wire, person.stretch, 1, turns[t], motion.sway[t])
                image = glasses.over(image, camera.project(wire)[:, :2], camera.eye_pixels)
            picture = camera.expose(rng, image)
            yield np.ascontiguousarray(picture[:, ::-1]) if person.mirrored else picture

    def _texture(self, camera: Camera, tan: float) -> np.ndarray:
        """Colours and creases, a little finer than the picture so that they do not shimmer."""
        side = round(1.3 ** np.ceil(np.log(1.15 * camera.eye_pixels / EYES_APART) / np.log(1.3)))
        if side not in self.textures:
            creases = Image.new("L", (2 * side, side), 128)
            creases.paste(self.creases.texture.resize((side, side)))
            self.textures[side] = self.head.texture.resize(creases.size, Image.Resampling.LANCZOS)
            self.textures[side].putalpha(creases)
        tones = (255 * np.linspace(0, 1, 256) ** tan).round().astype(int).tolist()
        return np.array(self.textures[side].point([*tones * 3, *range(256)]))


def _turn(
    positions: np.ndarray,
    stretch: np.ndarray,
    share: np.ndarray | int,
    turn: np.ndarray,
    sway: np.ndarray,
) -> np.ndarray:
    """Each point is stretched, follows its `share` of the head's turn, and sways with the body."""
    # Coordinates first: NumPy is several times faster along the long axis.
    points = np.ascontiguousarray(positions.T) * stretch.astype(np.float32)[:, None]
    swing = (turn - np.eye(3)).astype(np.float32) @ (points - NECK[:, None])
    points += share * swing + sway.astype(np.float32)[:, None]
    return np.ascontiguousarray(points.T)
