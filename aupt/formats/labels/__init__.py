"""Reading FACS coding: event tables, frame tables and ELAN files."""

from aupt.formats.labels.read import read_labels

__all__ = ["read_labels"]
