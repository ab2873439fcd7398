"""Runs the two networks on pictures: finds faces, and fits the mesh to them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from threading import Lock
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor, nn

from aupt.face.batches import in_fitting_parts
from aupt.face.blocks import WEIGHTS
from aupt.face.detector import VIEW_SIZE, BlazeFace
from aupt.face.fused import fuse
from aupt.face.likeness import Look, looks_of
from aupt.face.mesh import CROP_SIZE, FaceMesh
from aupt.face.points import OUTER_EYE_CORNERS
from aupt.face.resampling import cut
from aupt.face.squares import Image, Squares, distance, misfit, square_around
from aupt.face.threads import one_thread

SAME_FACE = 0.25
"""Two crops whose centres are closer than this many sides hold the same face."""
_MARGIN = 1.5
_GOOD_FIT = 0.08
"""The mesh is fitted again where its crop is further than this from the one its result asks for."""
_MAX_PASSES = 3
_MAX_TILES = 3
_GPU_PRECISION = Lock()
"""The setting is the process's, so one thread would restore TF32 under another."""

Network = TypeVar("Network", bound=nn.Module)


@dataclass(frozen=True, slots=True, eq=False)
class Sighting:
    """One face in one frame, in the units of `squares`."""

    landmarks: NDArray[np.float64]
    """(478, 3)"""
    crop: Squares
    """The crop that suits these landmarks best."""
    used: Squares
    """The crop that they were found in."""
    look: Look


def load_network(network: Network, name: str) -> Network:
    network.load_state_dict(load_file(WEIGHTS / f"{name}.safetensors"))
    return network.requires_grad_(False).eval()


class FaceFinder:
    """Keeps nothing from one call to the next. Only crops travel to the device, never frames."""

    def __init__(self, min_confidence: float, device: torch.device) -> None:
        self._min_confidence = min_confidence
        self._detector = load_network(BlazeFace(), "detector").to(device)
        self._mesh = load_network(FaceMesh(), "mesh").to(device)
        # With its number, as the current GPU differs from thread to thread.
        self._device = self._detector.anchors.device
        if device.type == "cpu":
            fuse(self._mesh)

    def find(
        self, image: Image, closely: bool = False, hints: Sequence[Squares] = ()
    ) -> list[Sighting]:
        """The faces that the mesh confirms, among those detected and in the crops `hints`.

        `closely` also finds very small and very large ones, and is slower.
        """
        crops = self.locate(image, closely, hints)
        return [face for face in self.fit([image] * len(crops), crops) if face]

    def locate(self, image: Image, closely: bool = False, hints: Sequence[Squares] = ()) -> Squares:
        """Only the crops of the faces that `find` gives."""
        crops = np.vstack([self._detect(image, _views(image, closely)), *hints])
        rough: list[Squares] = []
        for face in self.fit([image] * len(crops), crops, refine=False):
            if face and all(distance(face.crop, other) > SAME_FACE for other in rough):
                rough.append(face.crop)
        return np.array(rough)

    def fit(
        self, images: Sequence[Image], crops: Squares, refine: bool = True
    ) -> list[Sighting | None]:
        """The face in each crop, if there is one. A crop that proves poor is corrected.

        Without `refine` the landmarks are the coarse ones, which is enough to place a crop.
        """
        faces: list[Sighting | None] = [None] * len(images)
        rows, current = np.arange(len(images)), crops
        for _ in range(_MAX_PASSES):
            if not len(rows):
                break
            pictures = [images[row] for row in rows.tolist()]
            landmarks, presence = self._landmarks(pictures, current, refine)
            flat = landmarks[..., 0] + 1j * landmarks[..., 1]
            left, right = flat[:, OUTER_EYE_CORNERS].T
            better = square_around(flat, right - left) * (1, _MARGIN)
            # A mesh that wanders off has found somebody else.
            seen = (presence >= self._min_confidence) & (distance(better, crops[rows]) < SAME_FACE)
            looks = looks_of(pictures, better)
            for i, row in enumerate(rows):
                faces[row] = (
                    Sighting(landmarks[i], better[i], current[i], looks[i]) if seen[i] else None
                )
            again = seen & (misfit(current, better) > _GOOD_FIT)
            rows, current = rows[again], better[again]
        return faces

    def _landmarks(
        self, images: Sequence[Image], crops: Squares, refine: bool
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        # The mesh learnt on crops with no low-pass, so only very large faces get one.
        pictures = cut(images, crops, CROP_SIZE, blur=0.25)
        found, presence = self._run(partial(self._mesh, refine=refine), pictures)
        flat = _to_picture(found[..., :2], crops, CROP_SIZE)
        depth = found[..., 2] * abs(crops[:, 1:]) / CROP_SIZE
        return np.stack([flat.real, flat.imag, depth], axis=2), presence

    def _detect(self, image: Image, views: Squares) -> Squares:
        """The mesh's crop for each face in the views, surest first."""
        pictures = cut([image] * len(views), views, VIEW_SIZE, blur=0.5)
        scores, geometry = self._run(self._detector, pictures * 2 - 1)
        view, cell = np.nonzero(scores >= self._min_confidence)
        scores, geometry, views = scores[view, cell], geometry[view, cell], views[view]
        centre, _, left, right = _to_picture(geometry[:, :4], views, VIEW_SIZE).T
        side = geometry[:, 1].max(1) * abs(views[:, 1]) * (_MARGIN / VIEW_SIZE)
        proposals = np.stack([centre, side * np.exp(1j * np.angle(right - left))], axis=1)

        crops = []
        while len(scores):
            same = distance(proposals, proposals[scores.argmax()]) < SAME_FACE
            crops.append(np.average(proposals[same], axis=0, weights=scores[same]))
            proposals, scores = proposals[~same], scores[~same]
        return np.array(crops, np.complex128).reshape(-1, 2)

    def _run(
        self, network: Callable[[Tensor], tuple[Tensor, Tensor]], pictures: NDArray[np.float32]
    ) -> list[NDArray[np.float64]]:
        def run(rows: slice) -> list[Tensor]:
            batch = torch.from_numpy(pictures[rows]).to(self._device).permute(0, 3, 1, 2)
            return [output.cpu() for output in network(batch)]

        # Torch rounds differently on several threads, and landmarks should not depend on the cores.
        with torch.inference_mode(), _full_precision(self._device), one_thread():
            parts = in_fitting_parts(run, len(pictures))
        return [np.concatenate(own, dtype=np.float64) for own in zip(*parts, strict=True)]


@contextmanager
def _full_precision(device: torch.device) -> Iterator[None]:
    """TF32 and autocast would make the landmarks jitter."""
    backends: Any = torch.backends
    if device.type == "cuda":
        operators = (backends.cudnn.conv, backends.cuda.matmul)
    else:
        operators = (backends.mkldnn.conv, backends.mkldnn.matmul)
    with torch.autocast(device.type, enabled=False), ExitStack() as restore:
        if device.type == "cuda":
            restore.enter_context(_GPU_PRECISION)
        for operator in operators:
            restore.callback(setattr, operator, "fp32_precision", operator.fp32_precision)
            operator.fp32_precision = "ieee"
        yield


def _to_picture(points: NDArray[np.float64], squares: Squares, size: int) -> NDArray[np.complex128]:
    """(N, P) points of the picture from (N, P, 2) pixels in what was cut from it."""
    inside = (points[..., 0] + 1j * points[..., 1]) / size - (0.5 + 0.5j)
    return squares[:, :1] + squares[:, 1:] * inside


def _views(image: Image, closely: bool) -> Squares:
    """The whole picture; and for a close search also overlapping tiles, and a view from afar."""
    height, width = image.shape[:2]
    whole = max(width / height, 1.0)
    views = [(0j, whole)]
    if closely:
        views.append((0j, 2 * whole))
        count = min(_MAX_TILES, max(width, height) // (2 * VIEW_SIZE))
        if count > 1:
            side = 1.2 * whole / count
            x, y = (
                np.linspace(side - extent, extent - side, int(np.ceil(count * extent / whole))) / 2
                for extent in (width / height, 1.0)
            )
            views += [(centre, side) for centre in (x + 1j * y[:, None]).ravel()]
    return np.array(views, np.complex128)
