from functools import cache

import numpy as np
import pytest

import aupt
from aupt.video import open_video
from tests.corpus import CORPUS


@pytest.fixture(scope="session")
def footage():
    """The frames of a rendered person, or of the demo clip. All are 25 a second."""

    @cache
    def read(name):
        path = aupt.DEMO_CLIP if name == "demo" else CORPUS / "videos" / f"{name}-1.mp4"
        return np.stack([frame.image for frame in open_video(path)])

    return read


@pytest.fixture(scope="session")
def predict():
    predictor = aupt.Predictor()
    return lambda images, fps=25, **options: predictor(np.asarray(images), fps=fps, **options)
