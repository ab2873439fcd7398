"""The papers' detectors as a gradient-free ``LightningModule``."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from aupt.data.base import ChunkConsumer, CorpusModule
from aupt.data.clips import TrackedClip, with_signals
from aupt.errors import UsageError
from aupt.metrics import pooled_scores
from aupt.model.inference import Inference
from aupt.model.model import Model
from aupt.model.storage import load_model, open_model, serialize
from aupt.pipeline.clip_features import open_spool
from aupt.pipeline.feature_space import FeatureSpace
from aupt.pipeline.settings import FeatureSettings
from aupt.report.evaluation import TestedClip
from aupt.report.result import FaceResult, Result
from aupt.threads import map_in_threads, one_thread
from aupt.training.adaptation import ModelAdapter
from aupt.training.config import check_for_adapting, keys_of, load_settings
from aupt.training.corpus import Corpus
from aupt.training.fitting import ModelFitter
from aupt.training.settings import Settings
from aupt.training.targets import labelled_aus, learnable_aus

_NOT_THE_MODULES = ("data", "test_data", "folds", "protocol.split", "trainer")


class AUModule(ChunkConsumer):
    """Selects frames, and fits GentleBoost, SVMs, Markov models and intensity, under a ``Trainer``.

    It works with any of aupt's data modules, on one device. A batch is a list of clips, which are
    read in chunks so that no frame is filtered twice in a pass. Nothing has a gradient, so ``fit``
    ends after one epoch. ``test`` logs every measure as ``test/AU12/auc`` and the like, and
    ``predict`` returns a ``Result`` for each clip of the test subjects.

    Args:
        overrides: The settings of ``aupt train``, as ``["window=15", "aus=[12]"]``.
        model: A finished model to test or predict with: "starter", a file, or a ``Model``.
        base: Such a model for ``fit`` to adapt, instead of starting from nothing.

    Attributes:
        model: What ``fit`` has made. ``aupt.predict`` takes it, and ``save`` writes it to a file.

    Example:
        >>> from lightning import Trainer
        >>> from aupt.data import ManifestModule
        >>> from aupt.training import AUModule
        >>> module, data = AUModule(["aus=[12]"]), ManifestModule("manifest.csv", folds=3)
        >>> trainer = Trainer(max_epochs=1, devices=1)  # doctest: +SKIP
        >>> trainer.fit(module, data)  # doctest: +SKIP
        >>> trainer.test(module, data)[0]["test/AU12/auc"]  # doctest: +SKIP
        0.98
    """

    def __init__(
        self,
        overrides: Sequence[str] | Settings = (),
        model: str | os.PathLike[str] | Model | None = None,
        base: str | os.PathLike[str] | Model | None = None,
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        if not isinstance(overrides, Settings):
            if others := keys_of(overrides, among=_NOT_THE_MODULES):
                raise UsageError(f"{others[0]} is for the data module or the Trainer to set")
            if base is not None:
                check_for_adapting(overrides)
            self.save_hyperparameters({"overrides": list(overrides)})
        self.settings = overrides if isinstance(overrides, Settings) else load_settings(overrides)
        self.model = None if model is None else open_model(model)
        self.base = None if base is None else open_model(base)
        self.training_frames: dict[str, int] = {}
        """For each AU, how many frames trained its activation in the last ``fit``."""
        self.tested: list[TestedClip] = []
        """The clips of the last ``test``, with what the model said of them."""
        self._trained_on: set[tuple[Path, str]] = set()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a ``.aupt`` file."""
        self._fitted().save(path)

    def stream_settings(self) -> tuple[FeatureSettings, float | None]:
        source = (self.base or self.settings) if self.trainer.state.fn == "fit" else self._fitted()
        return source.features, source.fps

    def setup(self, stage: str) -> None:
        if self.trainer.world_size > 1:
            raise UsageError("an AUModule runs on one device; give the Trainer devices=1")
        if self.trainer.precision != "32-true":
            raise UsageError(
                f'an AUModule has its own precision; leave out precision="{self.trainer.precision}"'
            )

    def configure_optimizers(self) -> torch.optim.Optimizer:
        """It optimises nothing. Lightning counts its steps, and saves no checkpoint at step 0."""
        return torch.optim.SGD([torch.zeros(1)])

    # Fitting

    @one_thread()
    def on_train_start(self) -> None:
        """Select the frames to learn from. That needs the labels of all training clips."""
        clips, data = self.trainer.train_dataloader.dataset, self._data  # type: ignore[union-attr]
        aus = learnable_aus(data, {"": clips}, self.settings.aus, self.base)
        self._trained_on = {(data.root, clip.subject) for clip in clips}
        self._fitter: ModelFitter | ModelAdapter
        if self.base:
            base, name = self.base.to(self.device), data.root.name
            self._fitter = ModelAdapter(base, clips, aus, self.settings, name, data.progress)
        else:
            space = FeatureSpace(self.settings.features, clips[0].fps, self.device)
            self._fitter = ModelFitter(Corpus(clips, space), aus, self.settings, data.root.name)
        self._unseen = len(clips)

    @one_thread()
    def training_step(self, clips: list[TrackedClip]) -> None:
        """Filter some clips, and keep the features of their selected frames."""
        self._fitter.add(clips)
        self._unseen -= len(clips)
        self.optimizers().step()  # type: ignore[union-attr]

    @one_thread()
    def on_train_epoch_end(self) -> None:
        """Tune and fit the classifiers, and calibrate them in a second pass over the clips."""
        if self._unseen:
            raise UsageError(
                f"an AUModule needs a whole epoch, but {self._unseen} clips were left out"
            )
        self.model, self.training_frames = self._fitter.fit(), self._fitter.training_frames
        for au, frames in self.training_frames.items():
            self.log(f"train/{au}/frames", float(frames))
        self.trainer.should_stop = True
        del self._fitter

    def validation_step(self, clip: TrackedClip) -> None:
        """Never called, since the validation loader is empty. Without it, Lightning warns."""

    # Testing and predicting

    def on_test_start(self) -> None:
        offered = self._fitted().select(self.settings.aus or self._data.aus or "all")
        self._prepare(offered.select(labelled_aus(self._data, offered.aus)))
        self.tested = []
        if seen := [
            c for c in self._clips.values() if (self._data.root, c.subject) in self._trained_on
        ]:
            message = f"{seen[0].subject} was trained on, so these figures are too good"
            warnings.warn(f"{message} for new people", stacklevel=1)

    @one_thread()
    def test_step(self, clips: list[TrackedClip]) -> None:
        clips = [c for c in clips if len(c.time_s) >= self.settings.protocol.min_test_frames]
        fold = self._data.current_split.name
        self.tested += [
            TestedClip(clip.clip.name, clip.subject, fold, clip.time_s, clip.coding, face)
            for clip, face in zip(clips, map_in_threads(self.forward, clips), strict=True)
        ]

    def on_test_epoch_end(self) -> None:
        all_clips = self.settings.protocol.phase_clips == "all"
        aus = self._inference.model.aus
        scores = pooled_scores(
            {au: [c.prediction(au, all_clips) for c in self.tested] for au in aus}
        )
        self.log_dict(
            {f"test/{au}/{metric}": value for (au, metric), value in scores.dropna().items()}
        )

    def on_predict_start(self) -> None:
        self._prepare(self._fitted().select(self.settings.aus or self._data.aus))

    def predict_step(self, clips: list[TrackedClip]) -> Result:
        (clip,) = clips
        return Result.of(clip.clip.name, clip.time_s, {0: self(clip)}, self._fitted().unchecked)

    @torch.no_grad()
    @one_thread()
    def forward(self, clip: TrackedClip) -> FaceResult:
        """Find the scores, events and intensity of each AU in one clip of the test subjects."""
        clip = self._clips[clip.clip.name]
        with open_spool() as spool:
            features = clip.features_for(self._inference.subset, spool)
            estimates = self._inference.estimate(features, clip.trajectory, clip.rest)
        return FaceResult.of(clip.trajectory, estimates, clip.rest.source)

    @one_thread()
    def _prepare(self, model: Model) -> None:
        """Find the test subjects' resting faces as this model does. That needs all their clips."""
        self._inference, data = Inference(model.to(self.device)), self._data
        clips = [clip for clip in data.tracked_clips() if clip.subject in data.current_split.test]
        if probe := self._inference.model.probe:
            clips = with_signals(clips, lambda subject: probe)
        self._clips = {clip.clip.name: clip for clip in clips}

    # Checkpoints hold the bytes of the model file.

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if self.model:
            content = bytearray(serialize(self.model))
            checkpoint["aupt_model"] = torch.frombuffer(content, dtype=torch.uint8)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if (content := checkpoint.get("aupt_model")) is not None:
            with TemporaryDirectory() as folder:
                (path := Path(folder, "checkpoint.aupt")).write_bytes(content.cpu().numpy())
                self.model = load_model(path)

    @property
    def _data(self) -> CorpusModule:
        if not isinstance(data := getattr(self.trainer, "datamodule", None), CorpusModule):
            raise UsageError("an AUModule needs one of aupt's data modules, or a subclass of one")
        return data

    def _fitted(self) -> Model:
        if self.model is None:
            raise UsageError("this AUModule has no model yet; call Trainer.fit, or give it one")
        return self.model
