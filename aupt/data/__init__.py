"""Labelled corpora as Lightning data modules: a manifest, reviewed results, or a database."""

from aupt.data.base import CorpusModule
from aupt.data.databases.bp4d import Bp4d
from aupt.data.databases.ck import CohnKanade
from aupt.data.databases.disfa import Disfa
from aupt.data.databases.gemep_fera import GemepFera
from aupt.data.databases.micro import Casme2, Samm
from aupt.data.databases.mmi import Mmi
from aupt.data.databases.sal import Sal
from aupt.data.databases.semaine import Semaine
from aupt.data.databases.unbc import Unbc
from aupt.data.folds import Split
from aupt.data.manifest import ManifestModule
from aupt.data.results import ResultsModule
from aupt.data.windows import Batch
from aupt.formats.clip import Clip
from aupt.formats.labels import read_labels
from aupt.video import open_video

__all__ = [
    "Batch",
    "Bp4d",
    "Casme2",
    "Clip",
    "CohnKanade",
    "CorpusModule",
    "Disfa",
    "GemepFera",
    "ManifestModule",
    "Mmi",
    "ResultsModule",
    "Sal",
    "Samm",
    "Semaine",
    "Split",
    "Unbc",
    "open_video",
    "read_labels",
]
