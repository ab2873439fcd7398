"""The protocols: who is trained on, and who is tested.

Each is planned from the labels alone, so that a mistake is found before any face is tracked.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch

from aupt.data.base import CorpusModule
from aupt.data.folds import Split, split_by_phases
from aupt.data.repeats import find_repeats
from aupt.errors import InputError
from aupt.model.model import Model
from aupt.report.evaluation import Evaluation
from aupt.training.module import AUModule
from aupt.training.probe import LEAST_SUBJECTS
from aupt.training.settings import Settings
from aupt.training.targets import labelled_aus, learnable_aus
from aupt.training.trainer import quiet_trainer

_PAPER_FOLDS = 10


@dataclass(frozen=True)
class Fold:
    """One ``Trainer.fit``, unless the model is finished, and then one ``Trainer.test``."""

    train: CorpusModule | Model
    test: CorpusModule


@dataclass(frozen=True)
class Protocol:
    """A planned evaluation: its folds, and the AUs that are learned and tested in them."""

    description: str
    """What is done, in a sentence."""
    folds: Sequence[Fold]
    aus: Sequence[str]

    def run(self, settings: Settings, device: torch.device) -> Evaluation:
        """Fit and test each fold. Nothing of a tested subject reaches that fold's model."""
        models, frames, tested = {}, {}, []
        progress = self.folds[0].test.progress
        for number, fold in enumerate(self.folds, 1):
            name, own = fold.test.current_split.name, replace(settings, aus=tuple(self.aus))
            module = AUModule(own, fold.train if isinstance(fold.train, Model) else None)
            with quiet_trainer(device, progress, f"Fold {number} of {len(self.folds)}") as trainer:
                if isinstance(fold.train, CorpusModule):
                    trainer.fit(module, datamodule=fold.train)
                    frames[name] = module.training_frames
                trainer.test(module, datamodule=fold.test, verbose=False)
            assert module.model
            models[name] = module.model.select(self.aus)
            tested += module.tested
        all_clips = settings.protocol.phase_clips == "all"
        return Evaluation(self.description, tested, models, frames, all_clips, settings.seed)


def train_on_all(
    data: CorpusModule, settings: Settings, device: torch.device, base: Model | None = None
) -> Model:
    """Fit one model to every subject of a corpus, from nothing or by adapting ``base``."""
    if base:
        data.tracking = base.features.tracking
    aus = learnable_aus(data, {"": data.labelled}, settings.aus, base)
    if not base and (people := len({clip.subject for clip in data.labelled})) < LEAST_SUBJECTS:
        data.progress.note(
            f"Warning: a model that learns from nothing needs {LEAST_SUBJECTS} people or more to"
            f" work on others, and {data.root.name} has {people}. To build on the starter model"
            " instead, add --from starter"
        )
    module = AUModule(replace(settings, aus=aus), base=base)
    with quiet_trainer(device, data.progress, "All subjects") as trainer:
        trainer.fit(module, datamodule=data.with_split())
    assert module.model
    return module.model


def cross_validation(data: CorpusModule, settings: Settings) -> Protocol:
    """Each subject is tested by a model fitted, tuned and calibrated on the other folds alone."""
    clips, name = data.labelled, data.root.name
    if data.folds is None and settings.window == "auto" and not any(c.clip.fold for c in clips):
        data.folds = max(min(_PAPER_FOLDS, len({clip.subject for clip in clips})), 2)
    if settings.protocol.split == "phased":
        splits = [split_by_phases(clips, data.root)]
        description = f"Trained on the subjects of {name} with coded phases, tested on the others"
    else:
        splits = data.splits
        description = f"{len(splits)}-fold cross-validation by subject on {name}"
    training_sets = {
        f" outside fold {split.name}": [clip for clip in clips if clip.subject in split.train]
        for split in splits
    }
    aus = learnable_aus(data, {"": clips} | training_sets, settings.aus)
    folds = [Fold(own := data.with_split(split), _testable(own, settings)) for split in splits]
    return Protocol(description, folds, aus)


def across_corpora(data: CorpusModule, test: CorpusModule, settings: Settings) -> Protocol:
    """Train on one corpus and test on another, on the AUs that both have."""
    split: Split | None = None
    if settings.protocol.split == "phased":
        split = split_by_phases(data.labelled, data.root)
    data, test = data.with_split(split), _testable(test.with_split(), settings)
    clips = [clip for clip in data.labelled if clip.subject in data.current_split.train]
    trained = {id(labelled.clip) for labelled in clips}
    for clip, first in find_repeats([*(labelled.clip for labelled in clips), *test.clips]):
        if id(first) in trained and (id(clip) not in trained or clip is first):
            raise InputError(f"{test.root}: {clip.video.path} is in the training data too")
    if shared := data.current_split.train & test.current_split.test:
        data.progress.note(
            f"Both corpora have a subject {', '.join(sorted(shared))}."
            " If that is the same person, the test is not subject-independent."
        )
    aus = labelled_aus(test, learnable_aus(data, {"": clips}, settings.aus))
    description = f"Trained on {data.root.name}, tested on {test.root.name}"
    return Protocol(description, [Fold(data, test)], aus)


def finished_model(model: Model, name: str, data: CorpusModule, settings: Settings) -> Protocol:
    """Test a model on a whole corpus, on those of its AUs that the labels have."""
    data.tracking = model.features.tracking
    aus = labelled_aus(data, model.select(settings.aus or data.aus or "all").aus)
    fold = Fold(model, _testable(data.with_split(), settings))
    return Protocol(f"{name}, tested on {data.root.name}", [fold], aus)


def _testable(data: CorpusModule, settings: Settings) -> CorpusModule:
    least, subjects = settings.protocol.min_test_frames, data.current_split.test
    if not any(len(c.time_s) >= least for c in data.labelled if c.subject in subjects):
        raise InputError(
            f"{data.root}: no clip to test has protocol.min_test_frames={least} frames"
        )
    return data
