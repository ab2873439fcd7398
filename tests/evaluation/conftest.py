import shutil

import pandas as pd
import pytest

from tests.corpus import CORPUS, MANIFEST


@pytest.fixture
def copy_corpus(tmp_path):
    """Writes a manifest of some of the miniature corpus's clips, with labels that may be edited."""

    def copy(rows, name="manifest.csv", **columns):
        shutil.copytree(CORPUS, tmp_path / "corpus", dirs_exist_ok=True)
        pd.read_csv(MANIFEST).iloc[list(rows)].assign(**columns).to_csv(
            path := tmp_path / "corpus" / name, index=False
        )
        return path

    return copy
