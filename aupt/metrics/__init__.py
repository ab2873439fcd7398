"""Measures of frames, phases, events and intensity, and folds of subjects."""

from aupt.metrics.counts import Outcome
from aupt.metrics.folds import deal_folds
from aupt.metrics.matching import match_events
from aupt.metrics.ranking import auc
from aupt.metrics.tables import Scores, pooled_scores, score_outcomes

__all__ = [
    "Outcome",
    "Scores",
    "auc",
    "deal_folds",
    "match_events",
    "pooled_scores",
    "score_outcomes",
]
