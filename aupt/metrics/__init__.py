"""Measures of frames, phases, events and intensity, and folds of subjects."""

from aupt.metrics.counts import ClipPrediction
from aupt.metrics.folds import assign_folds
from aupt.metrics.matching import match_events
from aupt.metrics.ranking import auc
from aupt.metrics.tables import MetricTables, pooled_scores, score_predictions

__all__ = [
    "ClipPrediction",
    "MetricTables",
    "assign_folds",
    "auc",
    "match_events",
    "pooled_scores",
    "score_predictions",
]
