"""Finding faces in single images: the detector proposes ROIs, and the mesh places landmarks."""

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
from aupt.face.crop import crop_and_resize
from aupt.face.detector import VIEW_SIZE, BlazeFace
from aupt.face.fused import fuse
from aupt.face.landmarks import OUTER_EYE_CORNERS
from aupt.face.mesh import CROP_SIZE, FaceMesh
from aupt.face.roi import (
    ROI,
    Image,
    bounding_rois,
    centre_distance,
    crop_to_image,
    misalignment,
    quarter_turn,
)
from aupt.face.signature import Signature, Whitening
from aupt.face.visibility import Visibility
from aupt.threads import one_thread

SAME_FACE = 0.25
"""Two ROIs hold the same face if their `centre_distance` is below this."""
_BRIGHT, _BRIGHT_QUANTILE, _MAX_GAIN = 0.55, 0.95, 8
"""A crop is brightened until that quantile of its values reaches the first."""
_MARGIN = 1.5
"""The side of the mesh's ROI, as a multiple of the face's."""
_MAX_MISALIGNMENT = 0.08
"""The mesh runs again if its ROI is further than this from the ROI around its landmarks."""
_MAX_PASSES = 3
_MAX_TILES = 3
_TURNS = (1, 1j, -1j, -1)
_SURELY_UPRIGHT = 1e-4
"""If a face is less likely than this to be inverted, no other turn of the image is tried."""
_GPU_PRECISION = Lock()
"""TF32 is set for the whole process, so one thread could turn it back on while another runs."""

Network = TypeVar("Network", bound=nn.Module)


@dataclass(frozen=True, slots=True, eq=False)
class Detection:
    """One face in one image. Positions are from the image's centre, in units of its height."""

    landmarks: NDArray[np.float64]
    """(478, 3) x to the right, y down, z away."""
    roi: ROI
    """(2,) the ROI around these landmarks, which is the best one to give the mesh next."""
    input_roi: ROI
    """(2,) the ROI that the mesh was given."""
    embedding: NDArray[np.float32]
    """(EMBEDDING_SIZE,) features from inside the mesh network."""
    hidden: NDArray[np.float32]
    """(4,) the probability that the brows, the eyes, the nose and the mouth are hidden."""
    inverted: float
    """The probability that the face is in truth upside down, relative to its ROI."""
    signature: Signature


def load_network(network: Network, name: str) -> Network:
    """Load the bundled weights of this name into a network, and return it frozen."""
    network.load_state_dict(load_file(WEIGHTS / f"{name}.safetensors"))
    return network.requires_grad_(False).eval()


class FaceFinder:
    """Finds faces and their landmarks in single images. It keeps no state between calls.

    Args:
        min_confidence: The least score, from 0 to 1, that the detector and the mesh must give.
        device: Where the networks run. Cropping is done on the CPU, so only crops are copied.

    Example:
        >>> from aupt import DEMO_CLIP
        >>> from aupt.video import open_video
        >>> image = next(iter(open_video(DEMO_CLIP))).image
        >>> [face.landmarks.shape for face in FaceFinder(0.5, torch.device("cpu")).find(image)]
        [(478, 3)]
    """

    def __init__(self, min_confidence: float, device: torch.device) -> None:
        self._min_confidence = min_confidence
        self._detector = load_network(BlazeFace(), "detector").to(device)
        self._mesh = load_network(FaceMesh(), "mesh").to(device)
        self._visibility = load_network(Visibility(), "visibility").to(device)
        self._whitening = load_network(Whitening(), "signature").to(device)
        # This device has an index. Plain "cuda" can mean another GPU in each thread.
        self._device = self._detector.anchors.device
        if device.type == "cpu":
            fuse(self._mesh)

    def find(
        self,
        image: Image,
        thorough: bool = False,
        hints: Sequence[ROI] = (),
        turn: complex = 1,
        any_turn: bool = True,
    ) -> list[Detection]:
        """Find the faces in an image, with their landmarks, whichever way up the image is.

        The mesh will fit an upright face to one that is upside down. So unless a face is surely
        upright, the image's four quarter turns are compared.

        Args:
            image: (H, W, 3) `uint8` RGB.
            thorough: Also search for very small and very large faces, which is slower.
            hints: ROIs to try besides the detector's, such as where a face was last seen.
            turn: The one to try first, as the direction from a face's left eye to its right.
            any_turn: Whether to try the others.

        Returns:
            The faces that the mesh confirms.
        """
        found: dict[complex, list[Detection]] = {}

        def search(turn: complex) -> list[Detection]:
            if turn not in found:
                found[turn] = self._find(image, _search_windows(image, thorough) * (1, turn), hints)
            return found[turn]

        if not any_turn:
            return search(turn)
        best: Detection | None = None
        for other in _TURNS:
            faces = [*search(turn * other), *filter(None, [best])]
            best = min(faces, key=lambda face: face.inverted, default=None)
            if best and best.inverted < _SURELY_UPRIGHT:
                break
        if not best or best.inverted > 0.5:
            return []
        # The detector finds some faces that lie on their side, but not as well as upright ones.
        return search(quarter_turn(best.roi[1])) or [best]

    def fit(
        self, images: Sequence[Image], rois: ROI, refine: bool = True
    ) -> list[Detection | None]:
        """Run the mesh on one ROI of each image, and again where the ROI proves to be off.

        Args:
            images: N images, each (H, W, 3) `uint8` RGB.
            rois: (N, 2) where a face is expected in each.
            refine: If false, only the 468 coarse landmarks are found, which suffice for an ROI.
                The embedding, and what is read from it, are then empty.

        Returns:
            For each image its face, or None if the ROI holds none.
        """
        faces: list[Detection | None] = [None] * len(images)
        rows, current = np.arange(len(images)), rois
        for _ in range(_MAX_PASSES):
            if not len(rows):
                break
            pending = [images[row] for row in rows.tolist()]
            landmarks, presence, *read = self._landmarks(pending, current, refine)
            points = landmarks[..., 0] + 1j * landmarks[..., 1]
            left, right = points[:, OUTER_EYE_CORNERS].T
            better = bounding_rois(points, right - left) * (1, _MARGIN)
            # Landmarks far from the ROI that was asked for belong to somebody else.
            near = centre_distance(better, rois[rows]) < SAME_FACE
            seen = (presence >= self._min_confidence) & near
            for i, row in enumerate(rows):
                face = Detection(landmarks[i], better[i], current[i], *(own[i] for own in read))
                faces[row] = face if seen[i] else None
            again = seen & (misalignment(current, better) > _MAX_MISALIGNMENT)
            rows, current = rows[again], better[again]
        return faces

    def _find(self, image: Image, windows: ROI, hints: Sequence[ROI]) -> list[Detection]:
        rois = np.vstack([self._detect(image, windows), *hints])
        distinct: list[ROI] = []
        for face in self.fit([image] * len(rois), rois, refine=False):
            if face and all(centre_distance(face.roi, other) > SAME_FACE for other in distinct):
                distinct.append(face.roi)
        return [face for face in self.fit([image] * len(distinct), np.array(distinct)) if face]

    def _networks(self, crops: Tensor, refine: bool) -> tuple[Tensor, ...]:
        landmarks, presence, embeddings = self._mesh(crops, refine=refine)
        if not refine:
            return landmarks, presence, *[embeddings] * 4
        read = *self._visibility(embeddings), self._whitening(embeddings)
        return landmarks, presence, embeddings, *read

    def _landmarks(self, images: Sequence[Image], rois: ROI, refine: bool) -> list[NDArray]:
        """The landmarks, the mesh's scores, and the last four fields of each `Detection`."""
        # The mesh was trained on crops without antialiasing, so only very large faces get any.
        crops = _brightened(crop_and_resize(images, rois, CROP_SIZE, blur=0.25))
        found, *others = self._run(partial(self._networks, refine=refine), crops)
        points = crop_to_image(found[..., :2].astype(float), rois, CROP_SIZE)
        depth = found[..., 2] * abs(rois[:, 1:]) / CROP_SIZE
        return [np.stack([points.real, points.imag, depth], axis=2), *others]

    def _detect(self, image: Image, windows: ROI) -> ROI:
        """An ROI for each face that the detector sees in the windows, the most confident first."""
        crops = crop_and_resize([image] * len(windows), windows, VIEW_SIZE, blur=0.5)
        scores, geometry = (out.astype(float) for out in self._run(self._detector, crops * 2 - 1))
        window, cell = np.nonzero(scores >= self._min_confidence)
        scores, geometry, windows = scores[window, cell], geometry[window, cell], windows[window]
        centre, _, left, right = crop_to_image(geometry[:, :4], windows, VIEW_SIZE).T
        side = geometry[:, 1].max(1) * abs(windows[:, 1]) * (_MARGIN / VIEW_SIZE)
        proposals = np.stack([centre, side * np.exp(1j * np.angle(right - left))], axis=1)

        # Weighted non-maximum suppression.
        rois = []
        while len(scores):
            same = centre_distance(proposals, proposals[scores.argmax()]) < SAME_FACE
            rois.append(np.average(proposals[same], axis=0, weights=scores[same]))
            proposals, scores = proposals[~same], scores[~same]
        return np.array(rois, np.complex128).reshape(-1, 2)

    def _run(
        self, network: Callable[[Tensor], tuple[Tensor, ...]], crops: NDArray[np.float32]
    ) -> list[NDArray[np.float32]]:
        def run(rows: slice) -> list[Tensor]:
            batch = torch.from_numpy(crops[rows]).to(self._device).permute(0, 3, 1, 2)
            outputs = [output.to("cpu", non_blocking=True) for output in network(batch)]
            if batch.is_cuda:  # One wait for all of them.
                torch.cuda.current_stream(self._device).synchronize()
            return outputs

        # Torch rounds differently on several threads, and landmarks should not depend on the cores.
        with torch.inference_mode(), _full_precision(self._device), one_thread():
            parts = in_fitting_parts(run, len(crops))
        return [np.concatenate(own) for own in zip(*parts, strict=True)]


def _brightened(crops: NDArray[np.float32]) -> NDArray[np.float32]:
    """Brighten dark crops (N, H, W, 3) in place. In a dark room the mesh misses closing lids."""
    sample = crops[:, ::8, ::8].reshape(len(crops), -1)
    rank = int(_BRIGHT_QUANTILE * sample.shape[1])
    for crop, bright in zip(crops, np.partition(sample, rank)[:, rank], strict=True):
        if bright < _BRIGHT:
            crop *= _BRIGHT / max(bright, _BRIGHT / _MAX_GAIN)
    return crops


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


def _search_windows(image: Image, thorough: bool) -> ROI:
    """The whole image; in a thorough search also a zoomed-out view and overlapping tiles."""
    height, width = image.shape[:2]
    whole = max(width / height, 1.0)
    windows = [(0j, whole)]
    if thorough:
        windows.append((0j, 2 * whole))
        count = min(_MAX_TILES, max(width, height) // (2 * VIEW_SIZE))
        if count > 1:
            side = 1.2 * whole / count
            x, y = (
                np.linspace(side - extent, extent - side, int(np.ceil(count * extent / whole))) / 2
                for extent in (width / height, 1.0)
            )
            windows += [(centre, side) for centre in (x + 1j * y[:, None]).ravel()]
    return np.array(windows, np.complex128)
