"""An evaluation as one HTML page that needs no other file, and shows no participant's face."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import get_args

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from numpy.typing import NDArray

from aupt import __version__
from aupt.facs import SCALES, describe_au
from aupt.metrics import ClipPrediction
from aupt.metrics.counts import DURATIONS, STATES, TIMINGS, TRANSITIONS
from aupt.model.detector import Role
from aupt.model.model import Model
from aupt.pipeline.feature_space import make_descriptor
from aupt.report import figures
from aupt.report.colours import COLOURS
from aupt.report.evaluation import Evaluation, TestedClip
from aupt.report.selection import SelectedFeatures

MAX_TIMELINES = 6


@dataclass(frozen=True)
class _Section:
    """What is shown of one AU."""

    au: str
    selected: Mapping[str, SelectedFeatures]
    pictures: Mapping[str, Figure | None]
    """By what they show, in words."""
    levels: NDArray[np.int64] | None
    """(coded, predicted) frames."""


@dataclass(frozen=True)
class _Timeline:
    tested: TestedClip
    agreement: float
    picture: Figure


def render_report(
    evaluation: Evaluation,
    settings: str,
    readings: Sequence[str],
    warnings: Sequence[str],
) -> str:
    """Render an evaluation as an HTML page, with its figures embedded.

    Args:
        evaluation: The models and their predictions for the tested clips.
        settings: The resolved settings as YAML, shown at the end.
        readings: For each database, a line on how its labels were read.
        warnings: Reasons to doubt the figures, shown at the top.

    Returns:
        The text of ``report.html``.
    """
    predictions = {au: evaluation.predictions(au) for au in evaluation.aus}
    models = list(evaluation.models.values())
    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"png": _png, "describe": describe_au}
    environment.tests["known"] = lambda value: not np.isnan(value)
    scores = evaluation.scores
    return environment.get_template("report.html.jinja").render(
        version=__version__,
        evaluation=evaluation,
        trained=models[0].provenance if len(models) == 1 else None,
        subjects=len({clip.subject for clip in evaluation.tested}),
        frames=sum(len(clip.time_s) for clip in evaluation.tested),
        readings=readings,
        warnings=warnings,
        settings=settings,
        pooled=scores.wide,
        intervals=scores.intervals.set_index(["au", "metric"]).to_dict("index"),
        folds=scores.folds.query("au == 'mean'").pivot_table("value", "fold", "metric", sort=False),
        sections=(_section(au, own, models) for au, own in predictions.items()),
        duration_errors=figures.plot_duration_errors(scores.wide),
        timelines=list(_timelines(evaluation.tested, predictions)),
        longest=figures.LONGEST_TIMELINE_S,
        colours=COLOURS,
        scales=SCALES,
        states=STATES,
        transitions=TRANSITIONS,
        timings=TIMINGS,
        durations=DURATIONS,
    )


def _section(au: str, predictions: Sequence[ClipPrediction], models: Sequence[Model]) -> _Section:
    folds = [model.select([au]).classifiers for model in models]
    selected = {
        role: SelectedFeatures.by(classifiers, make_descriptor(models[0].features))
        for place, role in enumerate(get_args(Role))
        if (classifiers := [fold[place] for fold in folds if place < len(fold)])
        and any(len(own.low) for own in classifiers)  # An AU added by adapting selects none.
    }
    pictures = {"the ROC curve of activation": figures.plot_roc(predictions)}
    levels = None
    if graded := [pair for prediction in predictions if len((pair := prediction.grading())[0])]:
        true, scores = map(np.concatenate, zip(*graded, strict=True))
        levels = np.zeros((scores.shape[1],) * 2, np.int64)
        np.add.at(levels, (true, scores.argmax(1)), 1)
        pictures["the ROC curve of each level"] = figures.plot_level_roc(true, scores)
        pictures["the intensity at each level"] = figures.plot_levels(predictions, len(levels))
    for role, own in selected.items():
        picture = figures.plot_selected(f"Selected for {role}", own)
        pictures[f"the blocks selected for {role}"] = picture
    return _Section(au, selected, pictures, levels)


def _timelines(
    tested: Sequence[TestedClip], predictions: Mapping[str, Sequence[ClipPrediction]]
) -> Iterator[_Timeline]:
    """Clips at even steps from the best to the worst, so that the choice does not flatter."""
    ranked = []
    for index, clip in enumerate(tested):
        lanes, both, either = dict[str, ClipPrediction](), 0, 0
        for au, own in predictions.items():
            true, said = own[index].truth > 0, (own[index].estimate.phases > 0) & own[index].known
            both, either = both + (true & said).sum(), either + true.sum() + said.sum()
            lanes |= {au: own[index]} if (true | said).any() else {}
        ranked += [(2 * both / either, clip, lanes)] if lanes else []
    ranked.sort(key=lambda entry: -entry[0])
    for place in np.linspace(0, len(ranked) - 1, min(len(ranked), MAX_TIMELINES)).round():
        agreement, clip, lanes = ranked[int(place)]
        yield _Timeline(clip, agreement, figures.plot_against_labels(lanes))


def _png(figure: Figure) -> str:
    figure.savefig(picture := BytesIO(), format="png", metadata={"Software": None})
    return f"data:image/png;base64,{b64encode(picture.getvalue()).decode()}"
