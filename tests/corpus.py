"""The miniature rendered corpus: 6 subjects of 100 frames, with AU12, AU25 and AU45."""

from pathlib import Path

CORPUS = Path(__file__).with_name("data") / "corpus"
MANIFEST = CORPUS / "manifest.csv"

QUICK = ["features.blocks=[2,2]", "boost.rounds=10", "selection.max_frames=200"]
"""Overrides that make training take a second."""
