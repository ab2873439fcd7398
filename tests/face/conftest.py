from itertools import islice
from pathlib import Path

import pytest

import aupt
from aupt.face import FaceTracker
from aupt.video import open_video


@pytest.fixture(scope="package")
def tracker():
    return FaceTracker()


@pytest.fixture(scope="package")
def demo():
    """The first frames of the bundled clip, of one rendered face."""
    video = open_video(Path(aupt.__file__).parent / "demo" / "demo.mp4")
    return [frame.image for frame in islice(video, 64)]
