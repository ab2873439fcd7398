"""The miniature rendered corpus: 6 subjects of 100 frames, with AU12, AU25 and AU45."""

from pathlib import Path

from hydra.utils import instantiate

CORPUS = Path(__file__).with_name("data") / "corpus"
MANIFEST = CORPUS / "manifest.csv"

QUICK = ["features.blocks=[2,2]", "boost.rounds=10", "selection.max_frames=200"]
"""Overrides that make training take a second."""


def open_corpus(config, root):
    """The data module that the settings ``data`` or ``test_data`` describe."""
    return instantiate(config, _partial_=True, _convert_="all")(root)
