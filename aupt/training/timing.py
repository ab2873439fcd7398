"""Choosing for each AU what places its events' moments: the Markov model, or the movement."""

import numpy as np
from torch import Tensor

from aupt.facs import Phase, Phases, runs
from aupt.learn.viterbi import Viterbi
from aupt.model.detector import Detector
from aupt.model.timing import retimed
from aupt.training.corpus import Corpus

_SHORTEST_RUN = 3


def movement_times_better(
    corpus: Corpus, detector: Detector, margins: Tensor, differences: Tensor
) -> bool:
    """Return whether the movement gives better phases than the Markov model's own path.

    If the labels have no phases, the Markov model knows none, and the movement always does.

    Args:
        corpus: The training clips.
        detector: The AU's.
        margins: (rows, classifiers) its margins, from classifiers that did not see the subject.
        differences: The corpus's ``differences_from_rest``.
    """
    if detector.phases == "from_score":
        return True
    chain = detector.chain
    viterbi = Viterbi(chain.log_start, chain.log_transition)
    evidence, plain = chain.log_emission(margins, 0), np.zeros(len(margins), np.int8)
    stretches = [np.arange(a, b + 1) for a, b in runs(corpus.runs) if b - a + 1 >= _SHORTEST_RUN]
    for rows in stretches:
        plain[rows] = viterbi(evidence[rows]).cpu().numpy()
    log_odds = detector.log_odds(margins).cpu().numpy()
    movement = np.full(len(plain), np.nan)
    rows = np.concatenate([np.empty(0, np.int64), *stretches])
    movement[rows] = detector.gauge.movement(differences[rows]).cpu().numpy()
    timed = retimed(plain, log_odds, movement, stretches, 1 / corpus.space.fps)
    truth = corpus.phases(detector.au)[rows]
    return _phase_f1(truth, timed[rows]) > _phase_f1(truth, plain[rows])


def _phase_f1(truth: Phases, found: Phases) -> float:
    """Return the mean F1 of onset, apex and offset over the rows whose phase is coded."""
    coded = (truth >= Phase.NEUTRAL) & (truth <= Phase.OFFSET)
    true, said = (phases[coded, None] == np.arange(1, 4) for phases in (truth, found))
    return float(np.mean(2 * (true & said).sum(0) / (true.sum(0) + said.sum(0)).clip(1)))
