"""The numbered features that classifiers choose from: histogram bins, then geometry."""

import torch
from torch import Tensor

from aupt.facs import Region
from aupt.features import LBP, LBPTOP, LPQ, LPQTOP, Descriptor
from aupt.features.geometry import Geometry
from aupt.features.measures import MEASURES
from aupt.pipeline.settings import FeatureSettings
from aupt.pipeline.trajectory import Trajectory

_HEIGHTS: dict[Region, tuple[float, float]] = {
    "upper": (0, 0.5),
    "lower": (0.4, 1),
    "whole": (0, 1),
}
"""The part of a registered face, from the top, in which a region's blocks have their centres."""


def make_descriptor(settings: FeatureSettings) -> Descriptor:
    """Build the LPQ, LBP, LPQ-TOP or LBP-TOP module that the settings describe."""
    depth, *plane = settings.kernel_size
    if settings.static:
        static = LPQ if settings.descriptor == "lpq" else LBP
        return static((plane[0], plane[1]), settings.blocks)
    dynamic = LPQTOP if settings.descriptor == "lpq_top" else LBPTOP
    return dynamic(settings.kernel_size, settings.blocks, window=depth)


class FeatureSpace:
    """All features that a classifier can choose from, and the modules that compute them.

    Indices below ``n_bins`` are the descriptor's histogram bins. The rest, up to ``n_features``,
    are geometric features of the landmarks.
    """

    def __init__(self, settings: FeatureSettings, fps: float, device: torch.device) -> None:
        self.settings, self.fps, self.device = settings, fps, device
        self.descriptor = make_descriptor(settings).to(device)
        self._geometry = Geometry(fps).to(device)
        self.n_bins = self.descriptor.n_features
        self.n_features = self.n_bins + self._geometry.n_features * settings.geometry

    def geometry(self, trajectory: Trajectory, rest: Tensor, samples: Tensor) -> Tensor:
        """Return the geometric features (N, G) of N ``samples``, relative to the shape ``rest``."""
        if not self.settings.geometry:
            return torch.empty(len(samples), 0, device=self.device)
        bounds = torch.from_numpy(trajectory.samples.bounds[samples.cpu().numpy()]).to(self.device)
        return self._geometry(trajectory.shapes, rest, samples.to(self.device), bounds)

    def features_in(self, region: Region) -> Tensor:
        """Return the indices of the features that describe a region of the face."""
        (top, bottom), rows = _HEIGHTS[region], self.settings.blocks[0]
        centres = (torch.arange(rows) + 0.5) / rows
        bins = ((centres >= top) & (centres <= bottom)).repeat_interleave(self.n_bins // rows)
        measures = torch.tensor([measure.shows(region) for measure in MEASURES])
        inside = torch.cat([bins, measures.repeat(self._geometry.n_views)])
        return inside[: self.n_features].nonzero()[:, 0].to(self.device)

    def shape_columns(self, features: Tensor, moving: bool) -> Tensor:
        """Return where ``features`` holds geometric features of motion, or else of position."""
        views = (features - self.n_bins) // len(MEASURES)
        wanted = self._geometry.moving_views if moving else self._geometry.still_views
        return torch.isin(views, views.new_tensor(wanted)).nonzero()[:, 0]
