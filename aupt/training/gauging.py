"""Fitting the AUs' intensity (Reilly Delannoy and McDonald, section 5)."""

import numpy as np
import torch
from torch import Tensor

from aupt.face.procrustes import generalised_procrustes
from aupt.facs import Phase, region_of, to_scale
from aupt.features.measures import coordinates_in
from aupt.learn.intensity import fit_intensity
from aupt.model.gauge import ANCHORS, Gauge, shape_differences
from aupt.training.corpus import Corpus
from aupt.training.settings import Intensity

_ROWS = 1500


def mean_shape(corpus: Corpus) -> Tensor:
    """The generalised Procrustes mean of the anchor points."""
    shapes, _ = corpus.shapes(_spread(np.arange(len(corpus.runs))))
    return generalised_procrustes(shapes[:, ANCHORS])


def fit_gauge(corpus: Corpus, au: str, mean: Tensor, settings: Intensity) -> Gauge:
    """From the frames in which the AU is active: the graded ones, and others on their way there."""
    active = corpus.phases(au) > Phase.NEUTRAL
    levels = to_scale(corpus.levels(au), settings.levels)
    rows = np.union1d(*(_spread(np.flatnonzero(active & m)) for m in (levels >= 0, levels < 0)))
    coordinates = coordinates_in(region_of(au)).to(mean.device)
    differences = shape_differences(*corpus.shapes(rows), mean)[:, coordinates]
    graded = torch.from_numpy(levels[rows]).to(mean.device)
    return Gauge(
        coordinates, fit_intensity(differences, graded, settings.levels, guided=settings.guided)
    )


def _spread(rows: np.ndarray) -> np.ndarray:
    return rows[:: 1 + len(rows) // _ROWS]
