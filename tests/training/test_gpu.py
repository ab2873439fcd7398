"""Training gives on a GPU what it gives on the CPU."""

import pytest
import torch

import aupt
from aupt.data import ManifestModule
from aupt.data.clips import load_tracked
from aupt.pipeline.cache import FaceCache
from aupt.pipeline.feature_space import FeatureSpace
from aupt.progress import SILENT
from aupt.training.config import load_settings
from aupt.training.corpus import Corpus
from aupt.training.fitting import ModelFitter
from tests.corpus import MANIFEST, QUICK
from tests.gpus import every_gpu, using


def fitted_scores(data, settings, device):
    cache = FaceCache(settings.features.tracking, device)
    clips = load_tracked(data.labelled[:4], cache, settings.features, 25, SILENT)
    space = FeatureSpace(settings.features, 25, device)
    fitter = ModelFitter(Corpus(clips, space), ["AU12", "AU25"], settings, "corpus")
    fitter.add(clips)
    model = fitter.fit()
    margins = fitter._corpus.margins(model.detectors[0].classifiers)
    assert margins.device == device
    return model.detectors[0].log_odds(margins).sigmoid().cpu()


@every_gpu
def test_fitting_on_the_same_faces(gpu, in_process):
    data, settings = ManifestModule(MANIFEST), load_settings(QUICK)
    data.prepare_data()
    data.setup("fit")
    expected = fitted_scores(data, settings, torch.device("cpu"))
    with using(gpu) as device:
        found = fitted_scores(data, settings, device)
    # A near tie between two stumps can fall the other way, so single frames may differ more.
    assert (found - expected).abs().mean() < 0.02 < expected.std()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_evaluating_under_a_trainer():
    cpu, cuda = (
        aupt.evaluate(MANIFEST, overrides=[*QUICK, "folds=2", f"trainer.accelerator={name}"])
        for name in ("cpu", "cuda")
    )
    assert cuda.scores.wide["auc"].mean() == pytest.approx(cpu.scores.wide["auc"].mean(), abs=0.02)
