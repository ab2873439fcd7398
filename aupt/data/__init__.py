"""Labelled corpora as Lightning data modules: a manifest, or a database as it is distributed."""

from aupt.data.base import CorpusModule
from aupt.data.manifest import ManifestModule

__all__ = ["CorpusModule", "ManifestModule"]
