"""The attention mesh (Grishchenko et al. 2020): 478 landmarks from a crop of one face."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aupt.face import landmarks
from aupt.face.blocks import BlazeBlock, Readout, Squeeze, Stack, Stem

CROP_SIZE = 192
_FEATURE_STRIDE = 4
_REGION_SIZE = 16
_REGION_MARGIN = 1.5
EMBEDDING_SHAPE = (3, 4 * 4, 128)
"""The features that the lips and the two eyes are refined from: regions, cells and channels."""
EMBEDDING_SIZE = math.prod(EMBEDDING_SHAPE)


def _stage(inputs: int, outputs: int) -> list[BlazeBlock]:
    return [
        BlazeBlock(inputs, outputs, stride=2),
        BlazeBlock(outputs, outputs),
        BlazeBlock(outputs, outputs),
    ]


def _neck() -> list[nn.Module]:
    return [Squeeze(128, 32), BlazeBlock(32, 32)]


class RegionRefiner(nn.Module):
    """Refines the landmarks of the lips or of one eye, from a crop of the feature map.

    Args:
        subset: The landmarks of the region, which the first head places again.
        corners: The two landmarks whose line the crop is levelled on.
        extra: For each further head, its number of new points. An eye has one head for the iris.
    """

    subset: Tensor
    steps: Tensor

    def __init__(self, subset: tuple[int, ...], corners: tuple[int, int], *extra: int) -> None:
        super().__init__()
        self.corners = corners
        self.trunk = Stack(
            BlazeBlock(32, 32), BlazeBlock(32, 32), *_stage(32, 64), BlazeBlock(64, 128, stride=2)
        )
        self.heads = nn.ModuleList(
            nn.Sequential(
                Stack(BlazeBlock(128, 128), BlazeBlock(128, 128), *_stage(128, 128), *_neck()),
                Readout(2 * 2 * 32, 2 * count),
            )
            for count in (len(subset), *extra)
        )
        steps = torch.arange(_REGION_SIZE) + 0.5
        self.register_buffer("subset", torch.tensor(subset), persistent=False)
        self.register_buffer("steps", steps, persistent=False)

    def forward(self, features: Tensor, mesh: Tensor) -> tuple[list[Tensor], Tensor]:
        """Place the region's points. All points are complex x + iy in pixels of the face's crop.

        Args:
            features: (N, 32, 48, 48) the feature map of the whole face.
            mesh: (N, 468) the coarse landmarks.

        Returns:
            For each head its (N, count) points, and the features that they were read from.
        """
        rotation = torch.sgn(mesh[:, self.corners[1]] - mesh[:, self.corners[0]])[:, None]
        low, high = torch.view_as_real(mesh[:, self.subset] * rotation.conj()).aminmax(dim=1)
        width, height = ((high - low) * (_REGION_MARGIN / _REGION_SIZE)).split(1, dim=1)
        across, down = rotation * width, rotation * height * 1j
        centre = torch.view_as_complex((low + high) / 2)[:, None] * rotation
        origin = centre - (across + down) * (_REGION_SIZE / 2)

        grid = (origin + across * self.steps)[:, None, :] + (down * self.steps)[:, :, None]
        grid = torch.view_as_real(grid) * (2 / CROP_SIZE) - 1
        shared = self.trunk(F.grid_sample(features, grid, align_corners=False))
        found = (head(shared) / _FEATURE_STRIDE for head in self.heads)
        points = [origin + across * xy[:, 0::2] + down * xy[:, 1::2] for xy in found]
        return points, shared.permute(0, 2, 3, 1).flatten(1)


class FaceMesh(nn.Module):
    """The landmark network. `load_network(FaceMesh(), "mesh")` gives it its weights."""

    def __init__(self) -> None:
        super().__init__()
        self.features = Stack(
            Stem(16), BlazeBlock(16, 16), BlazeBlock(16, 16), BlazeBlock(16, 32, stride=2)
        )
        self.trunk = Stack(
            BlazeBlock(32, 32),
            BlazeBlock(32, 32),
            *_stage(32, 64),
            *_stage(64, 128),
            *_stage(128, 128),
            *_stage(128, 128),
            *_neck(),
        )
        self.mesh = Readout(3 * 3 * 32, 468 * 3)
        self.lips = RegionRefiner(landmarks.LIPS, landmarks.MOUTH_CORNERS)
        self.eyes = nn.ModuleList(
            [
                RegionRefiner(landmarks.LEFT_EYE, landmarks.LEFT_EYE_CORNERS, 5),
                RegionRefiner(landmarks.RIGHT_EYE, landmarks.RIGHT_EYE_CORNERS, 5),
            ]
        )
        self.presence = Readout(3 * 3 * 32, 1)

    def forward(self, crops: Tensor, refine: bool = True) -> tuple[Tensor, Tensor, Tensor]:
        """Place the landmarks of the face in each crop.

        Args:
            crops: (N, 3, 192, 192) RGB from 0 to 1. Each is a square of 1.5 times the face's
                longer side, rotated so that the eyes are level.
            refine: If false, the lips and eyes are not refined. The last ten landmarks,
                the irises, are then left out, and the embedding is empty.

        Returns:
            (N, 478, 3) landmarks in pixels of the crop, (N,) scores from 0 to 1 of whether the
            crop holds a face, and the face's embedding (N, EMBEDDING_SIZE).
        """
        features = self.features(crops)
        summary = self.trunk(features)
        mesh = self.mesh(summary).unflatten(1, (468, 3))
        presence = self.presence(summary).flatten().sigmoid()
        if not refine:
            return mesh, presence, mesh.new_empty(len(mesh), 0)
        refined, embedding = self._refine(features, mesh)
        return refined, presence, embedding

    def _refine(self, features: Tensor, mesh: Tensor) -> tuple[Tensor, Tensor]:
        x, y, z = mesh.unbind(2)
        coarse = torch.complex(x, y)
        refined = coarse.clone()
        (refined[:, self.lips.subset],), read = self.lips(features, coarse)
        flat, depths, embedding = [refined], [z], [read]
        for eye in self.eyes:
            assert isinstance(eye, RegionRefiner)
            (refined[:, eye.subset], iris), read = eye(features, coarse)
            embedding.append(read)
            lids = z[:, eye.subset[: landmarks.EYELID_POINTS]]
            flat.append(iris)
            depths.append(lids.mean(1, keepdim=True).expand(iris.shape))
        xy, z = torch.cat(flat, dim=1), torch.cat(depths, dim=1)
        return torch.stack([xy.real, xy.imag, z], dim=2), torch.cat(embedding, dim=1)
