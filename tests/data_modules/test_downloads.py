"""A database that was unpacked from several downloads reads as one."""

import shutil

import pytest

from aupt.data import Bp4d, Casme2, Disfa, GemepFera, Mmi, Sal
from aupt.errors import InputError, Problems
from aupt.training.config import load_settings
from tests.corpus import open_corpus
from tests.data_modules.trees import TREES, blank
from tests.formats.labelling import write

FOLDERS = [name for name in TREES if name != "sal"]


@pytest.fixture(scope="module")
def roots(tmp_path_factory):
    return {name: build(tmp_path_factory.mktemp(name), blank) for name, build in TREES.items()}


def opened(name, root):
    return open_corpus(load_settings([f"data={name}"]).data, root)


def contents(module):
    clips = module.read(problems := Problems())
    assert problems == []
    return [(c.clip.name, c.subject, c.clip.fold, len(c.time_s), c.coding) for c in clips]


def unpack(source, target, download_of):
    for file in filter(lambda path: path.is_file(), source.rglob("*")):
        copy = target / download_of(file) / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    return target


@pytest.mark.parametrize("name", FOLDERS)
def test_subjects_in_different_downloads_are_all_read(name, roots, tmp_path):
    whole = opened(name, roots[name])
    first = whole.clips[0].name.partition("/")[0]

    def download_of(file):
        return "second/unpacked" if first in str(file.relative_to(roots[name])) else "first"

    unpack(roots[name], tmp_path, download_of)
    assert {path.name for path in tmp_path.iterdir()} == {"first", "second"}
    assert contents(opened(name, tmp_path)) == contents(whole)


@pytest.mark.parametrize("name", FOLDERS)
def test_footage_and_labels_in_different_downloads_are_joined(name, roots, tmp_path):
    footage = (".avi", ".png", ".jpg")
    unpack(roots[name], tmp_path, lambda file: "footage" if file.suffix in footage else "labels")
    assert contents(opened(name, tmp_path)) == contents(opened(name, roots[name]))


@pytest.mark.parametrize("name", FOLDERS)
def test_a_clip_in_two_downloads_counts_once(name, roots, tmp_path):
    for download in ("a", "a (1)"):
        shutil.copytree(roots[name], tmp_path / download)
    module = opened(name, tmp_path)
    assert contents(module) == contents(opened(name, roots[name]))
    assert any("second copies" in note and "a (1)" in note for note in module.notes)


@pytest.mark.parametrize(
    ("name", "module", "changed", "named"),
    [
        ("mmi", Mmi, "Sessions/90/S001-012-oao_aucs.xml", "Sessions/90/S001-012-oao_aucs.xml"),
        ("mmi", Mmi, "Sessions/90/S001-012.avi", "Sessions/90/S001-012.avi"),
        ("disfa", Disfa, "ActionUnit_Labels/SN001/SN001_au4.txt", "ActionUnit_Labels/SN001"),
        ("sal", Sal, "manifest.csv", "manifest.csv"),
    ],
)
def test_copies_that_differ_are_both_named(name, module, changed, named, roots, tmp_path):
    for download in "ab":
        shutil.copytree(roots[name].parent if name == "sal" else roots[name], tmp_path / download)
    write(tmp_path / "b" / changed, "1,0")
    with pytest.raises(InputError) as error:
        contents(module(tmp_path))
    assert f"{tmp_path / 'b' / named}: differs from {tmp_path / 'a' / named}" in str(error.value)


def test_the_whole_folder_of_frames_is_read_and_a_divided_one_is_named(roots, tmp_path):
    for download in "ab":
        shutil.copytree(roots["bp4d"], tmp_path / download)
    (tmp_path / "a/Sequences_2D+3D/F001/T1/005.jpg").unlink()
    assert contents(Bp4d(tmp_path)) == contents(Bp4d(roots["bp4d"]))
    (tmp_path / "b/Sequences_2D+3D/F001/T1/006.jpg").unlink()
    with pytest.raises(InputError, match=r"T1: differs from .*T1; .* merge them"):
        contents(Bp4d(tmp_path))


@pytest.mark.parametrize("above", ["CASME2_RAW_selected", "CASME2/CASME2_RAW_selected"])
def test_casme2_is_found_in_an_archive_that_repeats_its_name(above, roots, tmp_path):
    unpack(roots["casme2"], tmp_path, lambda file: above if file.suffix == ".jpg" else "")
    assert contents(Casme2(tmp_path)) == contents(Casme2(roots["casme2"]))


def test_gemep_feras_test_set_is_not_mixed_into_its_training_set(roots, tmp_path):
    root = shutil.copytree(roots["gemep_fera"], tmp_path / "fera")
    shutil.copytree(root / "au_training/train_018", root / "au_test/test_001")
    assert contents(GemepFera(root)) == contents(GemepFera(roots["gemep_fera"]))
    assert [clip.name for clip in GemepFera(root / "au_test").clips] == ["test_001"]
