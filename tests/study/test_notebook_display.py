import io

from IPython.core.pylabtools import print_figure
from PIL import Image

import aupt
from tests.corpus import CORPUS


def test_jupyter_shows_the_whole_timeline():
    figure = aupt.predict(CORPUS / "videos" / "Black_F_1-1.mp4").plot()
    shown = Image.open(io.BytesIO(print_figure(figure)))
    assert shown.width > 0.9 * figure.bbox.width
    assert shown.height > 0.8 * figure.bbox.height
