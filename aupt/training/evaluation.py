"""The protocols: training on a whole corpus, and testing on people whom a model has not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from aupt.data.base import CodedClip, CorpusModule
from aupt.data.repeats import find_repeats
from aupt.errors import InputError
from aupt.facs import Estimate, split_target
from aupt.metrics import Outcome, Scores, score_outcomes
from aupt.model.model import Model
from aupt.model.predictor import Predictor
from aupt.pipeline.devices import choose_device
from aupt.pipeline.parallel import in_threads
from aupt.pipeline.progress import SILENT, Progress
from aupt.training.config import open_corpus
from aupt.training.corpus import Corpus, Recording
from aupt.training.fitting import fit_model
from aupt.training.loading import Loader, median_rate
from aupt.training.settings import Settings
from aupt.training.splits import Split, split_subjects
from aupt.training.targets import choose_aus


@dataclass(frozen=True)
class Tested:
    """A clip, with what a model that never saw its subject says of it."""

    recording: Recording
    fold: str
    estimates: Mapping[str, Estimate]


@dataclass(frozen=True)
class Evaluation:
    protocol: str
    """What was done, in a sentence."""
    settings: Settings
    models: Mapping[str, Model]
    """By fold."""
    tested: Sequence[Tested]
    training_frames: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """By fold and AU, the frames selected to train activation. Empty if nothing was trained."""

    @property
    def aus(self) -> tuple[str, ...]:
        return next(iter(self.models.values())).aus

    def outcomes(self, au: str) -> list[Outcome]:
        """One for each of ``tested``."""
        outcomes = []
        for tested in self.tested:
            coded = tested.recording.coded
            truth, levels = coded.coding.phases(au), coded.coding.levels(au)
            judged = self.settings.protocol.phase_clips == "all" or bool((truth > 0).any())
            estimate = tested.estimates[au]
            outcomes.append(Outcome(coded.subject, coded.time_s, truth, levels, estimate, judged))
        return outcomes

    def scores(self) -> Scores:
        folds = {tested.recording.coded.subject: tested.fold for tested in self.tested}
        return score_outcomes({au: self.outcomes(au) for au in self.aus}, folds, self.settings.seed)


def train(data: Path, settings: Settings, progress: Progress = SILENT) -> Model:
    """A model of the whole corpus."""
    module, loader = open_corpus(settings.data, data), _loader(settings, progress)
    clips = loader.read(module)
    aus = choose_aus(module, {"": clips}, settings.aus, progress)
    corpus = loader.track(clips, settings.fps or median_rate(clips))
    with progress.task("Training", None):
        model, _ = fit_model(corpus, aus, settings, data.name)
    return model


def cross_validate(data: Path, settings: Settings, progress: Progress = SILENT) -> Evaluation:
    """Each subject is tested by a model fitted, tuned and calibrated on the other folds alone."""
    module, loader = open_corpus(settings.data, data), _loader(settings, progress)
    clips = loader.read(module)
    splits, aus = plan_folds(module, clips, settings, progress)
    tests = {
        split.name: _long_enough(module, [c for c in clips if c.subject in split.test], settings)
        for split in splits
    }
    corpus = loader.track(clips, settings.fps or median_rate(clips))
    models, frames, tested = {}, {}, []
    with progress.task("Training and testing", len(splits)) as advance:
        for split in splits:
            fold = split.name
            models[fold], frames[fold] = fit_model(corpus.of(split.train), aus, settings, data.name)
            tested += _test(models[fold], corpus, tests[fold], fold)
            advance(1)
    protocol = f"{len(splits)}-fold cross-validation by subject on {data.name}"
    if settings.protocol.split == "phased":
        protocol = f"Trained on the subjects of {data.name} with coded phases, tested on the others"
    return Evaluation(protocol, settings, models, tested, frames)


def plan_folds(
    module: CorpusModule, clips: Sequence[CodedClip], settings: Settings, progress: Progress
) -> tuple[list[Split], tuple[str, ...]]:
    """The splits, and the AUs that each of them can teach, from the labels alone."""
    splits = split_subjects(clips, settings, module.root)
    trainings = {
        f" outside fold {split.name}": [clip for clip in clips if clip.subject in split.train]
        for split in splits
    }
    return splits, choose_aus(module, {"": clips} | trainings, settings.aus, progress)


def evaluate_across(
    data: Path, test: Path, settings: Settings, progress: Progress = SILENT
) -> Evaluation:
    """Train on one corpus and test on another, on the AUs that both have."""
    module, other = open_corpus(settings.data, data), open_corpus(settings.test_data, test)
    loader = _loader(settings, progress)
    clips, unseen = loader.read(module), _long_enough(other, loader.read(other), settings)
    if settings.protocol.split == "phased":
        (split,) = split_subjects(clips, settings, data)
        clips = [clip for clip in clips if clip.subject in split.train]
    trained, others = [c.clip for c in clips], [c.clip for c in unseen]
    for clip, first in find_repeats([*trained, *others]):
        if any(first is c for c in trained) and any(clip is c for c in others):
            raise InputError(f"{test}: {clip.video.path} is in the training data too")
    if shared := {clip.subject for clip in clips} & {clip.subject for clip in unseen}:
        progress.note(
            f"Both corpora have a subject {', '.join(sorted(shared))}."
            " If that is the same person, the test is not subject-independent."
        )
    aus = _coded_in(other, unseen, choose_aus(module, {"": clips}, settings.aus, progress))
    corpus = loader.track(clips, settings.fps or median_rate(clips))
    tests = loader.track(unseen, corpus.space.fps)
    with progress.task("Training and testing", None):
        model, frames = fit_model(corpus, aus, settings, data.name)
        tested = _test(model, tests, unseen, "test")
    protocol = f"Trained on {data.name}, tested on {test.name}"
    return Evaluation(protocol, settings, {"test": model}, tested, {"test": frames})


def evaluate_model(
    model: Model,
    data: Path,
    settings: Settings,
    progress: Progress = SILENT,
    name: str = "A finished model",
) -> Evaluation:
    """Test a finished model, on those of its AUs that the corpus has. ``name`` heads the report."""
    module = open_corpus(settings.data, data)
    loader = Loader(model.features, model.mean_shape.device, progress)
    clips = _long_enough(module, loader.read(module), settings)
    model = model.select(_coded_in(module, clips, model.select(settings.aus or "all").aus))
    tested = _test(model, loader.track(clips, model.fps), clips, "test")
    return Evaluation(f"{name}, tested on {data.name}", settings, {"test": model}, tested)


def _loader(settings: Settings, progress: Progress) -> Loader:
    return Loader(settings.features, choose_device(settings.trainer.accelerator), progress)


def _long_enough(
    module: CorpusModule, clips: Sequence[CodedClip], settings: Settings
) -> list[CodedClip]:
    least = settings.protocol.min_test_frames
    if not (kept := [clip for clip in clips if len(clip.time_s) >= least]):
        raise InputError(
            f"{module.root}: no clip to test has protocol.min_test_frames={least} frames"
        )
    return kept


def _coded_in(module: CorpusModule, clips: Sequence[CodedClip], aus: Sequence[str]) -> list[str]:
    labelled = {au for clip in clips for au in clip.coding.aus}
    if not (shared := [au for au in aus if labelled.issuperset(split_target(au))]):
        raise InputError(f"{module.root}: the labels have none of {', '.join(aus)}")
    return shared


def _test(model: Model, corpus: Corpus, clips: Sequence[CodedClip], fold: str) -> list[Tested]:
    predictor, names = Predictor(model), {clip.clip.name for clip in clips}

    def test(recording: Recording) -> Tested:
        (observation,) = predictor.observe(recording.tracks(corpus.cache))
        with observation:
            return Tested(recording, fold, predictor.estimate(observation, recording.rest))

    return list(in_threads(test, [r for r in corpus.recordings if r.coded.clip.name in names]))
