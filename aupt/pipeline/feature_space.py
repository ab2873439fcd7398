"""The numbered features that classifiers choose from: histogram bins, geometry, then signals."""

from collections.abc import Sequence

import torch
from torch import Tensor

from aupt.facs import Region, overlap, region_of
from aupt.features import LBP, LBPTOP, LPQ, LPQTOP, Descriptor
from aupt.features.geometry import Geometry
from aupt.features.measures import MEASURES
from aupt.pipeline.resting_face import RestingFace
from aupt.pipeline.settings import FeatureSettings
from aupt.pipeline.trajectory import Trajectory

_HEIGHTS: dict[Region, tuple[float, float]] = {
    "upper": (0, 0.5),
    "lower": (0.4, 1),
    "whole": (0, 1),
}
"""The part of a registered face, from the top, in which a region's blocks have their centres."""
_SIGNAL_VIEWS = 4
"""The value, its offset from rest, and the lowest and the highest offset nearby."""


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
    are the ``Geometry``'s views of the landmarks' measures, and then of the probe's signals.

    Args:
        settings: Which descriptor, and whether there is geometry.
        fps: The rate of the samples.
        device: Where the features are computed.
        signals: The AUs of the probe, if there is one.
    """

    def __init__(
        self,
        settings: FeatureSettings,
        fps: float,
        device: torch.device,
        signals: Sequence[str] = (),
    ) -> None:
        self.settings, self.fps, self.device, self.signals = settings, fps, device, tuple(signals)
        self.descriptor = make_descriptor(settings).to(device)
        self._geometry = Geometry(fps).to(device)
        self._measures = MEASURES if settings.geometry else ()
        self.n_bins = self.descriptor.n_features
        series = len(self._measures) + len(signals)
        self.n_features = self.n_bins + self._geometry.n_views * series

    def geometry(self, trajectory: Trajectory, rest: RestingFace, samples: Tensor) -> Tensor:
        """Return the features from ``n_bins`` on, for N ``samples`` of a clip."""
        bounds = torch.from_numpy(trajectory.samples.bounds[samples.cpu().numpy()]).to(self.device)
        samples, parts = samples.to(self.device), [trajectory.signals.new_empty(len(samples), 0)]
        if self._measures:
            parts.append(self._geometry(trajectory.shapes, rest.shape, samples, bounds))
        if self.signals:
            read = trajectory.signals.__getitem__
            parts.append(self._geometry.views(read, rest.signals, samples, bounds))
        return torch.cat(parts, 1)

    def features_in(self, region: Region) -> Tensor:
        """Return the indices of the features that describe a region of the face."""
        (top, bottom), rows = _HEIGHTS[region], self.settings.blocks[0]
        centres = (torch.arange(rows) + 0.5) / rows
        bins = ((centres >= top) & (centres <= bottom)).repeat_interleave(self.n_bins // rows)
        series = [measure.shows(region) for measure in self._measures] * self._geometry.n_views
        series += [overlap(region, region_of(au)) for au in self.signals] * self._geometry.n_views
        inside = torch.cat([bins, torch.tensor(series, dtype=torch.bool)])
        return inside.nonzero()[:, 0].to(self.device)

    def linear_features(self, au: str, moving: bool) -> Tensor:
        """Return the indices of the features for a linear model of an AU's motion, or of its state.

        With a probe, these are a few views of the AU's own signal. A longer list would be fitted to
        the training subjects' faces. Without one, they are views of all measures.
        """
        geometry, series = self._geometry, len(self._measures)
        views = torch.tensor(geometry.moving_views if moving else geometry.still_views)
        if au in self.signals:
            views = views if moving else views[:_SIGNAL_VIEWS]
            own = geometry.n_views * series + views * len(self.signals) + self.signals.index(au)
        else:
            own = (views[:, None] * series + torch.arange(series)).flatten()
        return (self.n_bins + own).to(self.device)
