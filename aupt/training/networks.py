"""Testing a user's own network, so that it gets the measures and the report of aupt's models."""

from collections.abc import Mapping

import numpy as np
import torch
from lightning import LightningModule
from torch import Tensor, nn

from aupt.data import Batch, CorpusModule
from aupt.errors import UsageError
from aupt.formats.scores.signals import AUSignal
from aupt.model.events import EventRules
from aupt.model.segmentation import segment
from aupt.report.evaluation import Evaluation, TestedClip
from aupt.report.result import FaceResult
from aupt.training.settings import Settings
from aupt.training.trainer import quiet_trainer

Networks = nn.Module | Mapping[str | int, nn.Module]
"""A network for the data module's test fold, or one for each of several folds by their names."""


def evaluate_networks(
    networks: Networks, data: CorpusModule, settings: Settings, device: torch.device
) -> Evaluation:
    """Score each network on its fold's test subjects, and find the events in its scores."""
    splits = {split.name: split for split in data.splits} | {
        data.current_split.name: data.current_split
    }
    by_fold = networks if isinstance(networks, Mapping) else {data.current_split.name: networks}
    if not by_fold or not splits.keys() >= set(map(str, by_fold)):
        raise UsageError(f"name the networks by their folds: {', '.join(splits)}")
    tested = []
    for name, network in by_fold.items():
        tested += _test(network, data.with_split(splits[str(name)]), device)
    tested = [clip for clip in tested if len(clip.time_s) >= settings.protocol.min_test_frames]
    folds = f"fold{'s' * (len(by_fold) > 1)} {', '.join(map(str, by_fold))}"
    description = f"The network {type(network).__name__}, tested on {folds} of {data.root.name}"
    return Evaluation(
        description, tested, {}, {}, settings.protocol.phase_clips == "all", settings.seed
    )


class _Forward(LightningModule):
    """Lets a ``Trainer`` predict with a plain torch module."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Batch) -> Tensor:
        return self.network(batch)


def _test(network: nn.Module, data: CorpusModule, device: torch.device) -> list[TestedClip]:
    module = network if isinstance(network, LightningModule) else _Forward(network)
    with quiet_trainer(device, data.progress, f"Fold {data.current_split.name}") as trainer:
        batches = trainer.predict(module, datamodule=data) or []
    clips = [clip for clip in data.tracked_clips() if clip.subject in data.current_split.test]
    # The loader has a window for each observed frame, clip after clip.
    counts, aus = [int(clip.trajectory.observed.sum()) for clip in clips], data.targets
    if not all(isinstance(own, Tensor) and own.shape[1:] == (len(aus),) for own in batches):
        raise UsageError(f"the network must give a (B, {len(aus)}) tensor, for {', '.join(aus)}")
    scores = torch.cat([torch.empty(0, len(aus)), *batches]).double()
    if len(scores) != sum(counts) or not ((scores >= 0) & (scores <= 1)).all():
        raise UsageError("the network must give probabilities for each window; apply a sigmoid")

    tested = []
    for clip, own in zip(clips, scores.split(counts), strict=True):
        values = np.full((len(aus), len(clip.time_s)), np.nan)
        values[:, clip.trajectory.observed] = own.T.numpy()
        estimates = {
            au: segment(AUSignal(row), clip.time_s, EventRules())
            for au, row in zip(aus, values, strict=True)
        }
        face = FaceResult.of(clip.trajectory, estimates, "none")
        tested.append(
            TestedClip(
                clip.clip.name,
                clip.subject,
                data.current_split.name,
                clip.time_s,
                clip.coding,
                face,
            )
        )
    return tested
