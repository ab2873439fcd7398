"""Fitting the AUs' intensity (Reilly Delannoy and McDonald, section 5)."""

import numpy as np
import torch
from torch import Tensor

from aupt.face.procrustes import generalised_procrustes
from aupt.facs import Phase, Region, place_on_scale, region_of
from aupt.features.measures import MEASURES, POINTS, measure_matrix
from aupt.learn.intensity import fit_intensity
from aupt.model.intensity import ANCHORS, ShapeIntensity, state_differences
from aupt.training.corpus import Corpus
from aupt.training.settings import IntensitySettings

_ROWS = 1500


def mean_shape(corpus: Corpus) -> Tensor:
    """The generalised Procrustes mean of the anchor points."""
    chosen = corpus.samples_at(_spread(np.arange(len(corpus.runs))))
    shapes = torch.cat([clip.trajectory.shapes[samples] for clip, samples in chosen])
    return generalised_procrustes(shapes[:, ANCHORS])


def differences_from_rest(corpus: Corpus, mean: Tensor) -> Tensor:
    """Return the ``state_differences`` of all rows, given the corpus's ``mean_shape``."""
    return torch.cat(
        [state_differences(c.trajectory.states(slice(None)), c.rest, mean) for c in corpus.clips]
    )


def fit_shape_intensity(
    corpus: Corpus, au: str, differences: Tensor, settings: IntensitySettings
) -> ShapeIntensity:
    """Fit an AU's intensity model to the frames in which it is active, graded or not.

    ``differences`` are the corpus's ``differences_from_rest``.
    """
    phases = corpus.phases(au)
    active = _without_mostly_active_subjects(phases > Phase.NEUTRAL, corpus.subjects)
    levels = place_on_scale(corpus.levels(au), settings.levels)
    rows = np.union1d(*(_spread(np.flatnonzero(active & m)) for m in (levels > -1, levels == -1)))
    projection = _projection(region_of(au), settings.guided)
    if signals := corpus.space.signals:
        own = torch.eye(len(signals))[:, [signal == au for signal in signals]]
        projection = torch.block_diag(projection, own.double())
    projection = projection.to(differences.device)

    def projected(chosen: np.ndarray) -> Tensor:
        return differences[chosen].double() @ projection

    intensity = fit_intensity(
        projected(rows),
        torch.from_numpy(levels[rows]).to(differences.device),
        settings.levels,
        absent=projected(_spread(np.flatnonzero(phases == Phase.NEUTRAL))),
        guided=settings.guided,
        classifier=settings.classifier,
    )
    return ShapeIntensity(projection.float(), intensity)


def _without_mostly_active_subjects(active: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Drop the rows of subjects who show the AU most of the time, unless no row would be left.

    Their estimated resting face already shows the AU, so their intensities would come out wrong.
    """
    _, person = np.unique(subjects, return_inverse=True)
    resting = np.bincount(person, active) <= np.bincount(person) / 2
    return kept if (kept := active & resting[person]).any() else active


def _projection(region: Region, guided: bool) -> Tensor:
    """Return the matrix that projects a shape difference onto the region's measures.

    If not ``guided``, it selects the x and y of those measures' landmarks, as in the paper.
    """
    own = [measure.shows(region) and not measure.relative for measure in MEASURES]
    measures = measure_matrix()[:, own]
    points = measures.view(len(POINTS), -1).any(1).repeat_interleave(2)
    return measures if guided else torch.eye(len(points), dtype=measures.dtype)[:, points]


def _spread(rows: np.ndarray) -> np.ndarray:
    """Return at most ``_ROWS`` of the rows, evenly spaced."""
    return rows[:: 1 + len(rows) // _ROWS]
