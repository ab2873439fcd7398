import pickle
import shutil
from dataclasses import fields

import numpy as np
import pytest

from aupt.data import Bp4d, CohnKanade, Disfa, GemepFera, Mmi, Semaine
from aupt.data.folds import split_by_fold
from aupt.errors import InputError, Problems, UsageError
from aupt.training.config import load_settings
from tests.corpus import open_corpus
from tests.data_modules.trees import SMILE, TREES, blank, rendered
from tests.formats.labelling import graded, shown, write, write_xlsx
from tests.media import write_video


@pytest.fixture(scope="module")
def roots(tmp_path_factory):
    return {name: build(tmp_path_factory.mktemp(name), blank) for name, build in TREES.items()}


def read(module):
    problems = Problems()
    clips = module.read(problems)
    assert problems == []
    return clips


# Subjects with their folds, then (clip, AU, phases) and for some (levels).
EXPECTED = {
    "mmi": (
        dict.fromkeys(["S001", "S002", "S003", "S004"]),
        [(0, "AU12", SMILE), (0, "AU46L", SMILE), (0, "AU6", "?" * 24), (0, "AU4", "." * 24)],
    ),
    "ck": (
        dict.fromkeys(["S001", "S002", "S003", "S004"]),
        [
            (0, "AU12", "?" * 23 + "."),
            (1, "AU12", "?" * 23 + "#", "." * 24),
            (4, "AU1+2", "?" * 23 + "#", "." * 23 + "C"),
        ],
    ),
    "unbc": (
        dict.fromkeys(["900-zz900", "901-zz901", "902-zz902", "903-zz903"]),
        [
            (0, "AU12", "....##############.....?", "....AAAACCCCCCBBBB......"),
            (0, "AU43", ".#.....................?"),
            (0, "AU1", "?" * 24),
        ],
    ),
    "sal": (
        dict.fromkeys(["P0", "P1", "P2", "P3"]),
        [(0, "AU12", SMILE), (3, "AU12", "....##############......")],
    ),
    "semaine": (
        {"rec1": "train", "rec12": "train", "rec9": "development", "rec13": "development"},
        [
            (0, "AU12", "??..##############....??"),
            (0, "AU2", "??....................??"),
            (0, "AU45", "?" * 24),
        ],
    ),
    "gemep_fera": (
        dict.fromkeys(["train-actor1", "train-actor2", "train-actor3", "train-actor7"]),
        [
            (0, "AU12", "....##############..??.."),
            (0, "AU6", "....##############......"),
            (0, "AU5", "?" * 24),
        ],
    ),
    "disfa": (
        {"SN001": "1", "SN002": "1", "SN006": "2", "SN003": "3"},
        [
            (0, "AU12", "........##########......", "........CCCCCCBBBB......"),
            (2, "AU4", "." * 24),
            (0, "AU1", "?" * 24),
        ],
    ),
    "bp4d": (
        {"F001": "1", "M001": "1", "F003": "2", "F004": "3"},
        [
            (0, "AU12", "??..##############..?.??", ".....AAACCCCCCBBBB......"),
            (3, "AU4", "??....................??"),
            (0, "AU1", "?" * 24),
        ],
    ),
    "casme2": (
        {f"sub0{n}": f"sub0{n}" for n in range(1, 5)},
        [
            (0, "AU12", "????<<<<<<=>>>>>>>??????"),
            (1, "AU12", "????##############??????"),
            (2, "AU12", "?" * 24),
            (3, "AU12", "????..............??????"),
        ],
    ),
    "samm": (
        {f"00{n}": f"00{n}" for n in range(6, 10)},
        [
            (0, "AU12R", "????<<<<<<=>>>>>>>??????", "..........B............."),
            (1, "AU12", "????##############??????"),
            (2, "AU14", "?" * 24),
            (2, "AU4", "????<<<<<<=>>>>>>>??????"),
        ],
    ),
}


@pytest.mark.parametrize("name", TREES)
def test_subjects_events_and_unknown_stretches(name, roots):
    config = load_settings([f"data={name}"]).data
    module = open_corpus(config, roots[name])
    clips, (folds, labels) = read(module), EXPECTED[name]
    assert {coded.subject: coded.clip.fold for coded in clips} == folds
    for index, au, phases, *levels in labels:
        assert shown(clips[index].coding, au) == phases
        assert levels in ([], [graded(clips[index].coding, au)])
    assert module.remarks()[0].startswith(module.title)

    copy = pickle.loads(pickle.dumps(module))
    assert [coded.coding for coded in read(copy)] == [coded.coding for coded in clips]
    defaults = {field.name: field.default for field in fields(module)}
    for key in config.keys() - {"_target_"}:
        assert np.array_equal(config[key], defaults[key]), key


@pytest.mark.parametrize("name", TREES)
def test_a_wrong_root_says_what_was_expected_and_found(name, tmp_path):
    write(tmp_path / "holiday" / "beach.png", "")
    module = open_corpus(load_settings([f"data={name}"]).data, tmp_path)
    with pytest.raises(InputError, match="found instead: holiday/") as error:
        module.read(Problems())
    assert all(path in str(error.value) for path in module.layout)


@pytest.mark.parametrize(
    ("name", "module", "settings", "phases"),
    [
        ("disfa", Disfa, {"active_from": 1, "camera": "right"}, "....##############......"),
        ("bp4d", Bp4d, {"image_offset": -1}, "?..##############..?.???"),
        ("ck", CohnKanade, {"neutral_frames": 2}, ".." + "?" * 21 + "."),
        ("gemep_fera", GemepFera, {"mask_speech": False}, "....##############......"),
        ("mmi", Mmi, {"marker_offset": 1}, "." + SMILE[:-1]),
        ("semaine", Semaine, {"range_includes_end": False}, "??..##############...???"),
    ],
)
def test_settings(name, module, settings, phases, roots):
    assert shown(read(module(roots[name], **settings))[0].coding, "AU12") == phases


def test_semaine_learns_who_is_who(roots):
    config = load_settings(["data=semaine", "data.people={rec1:A,rec12:A}"]).data
    subjects = [coded.subject for coded in read(open_corpus(config, roots["semaine"]))]
    assert subjects == ["A", "A", "rec13", "rec9"]


@pytest.mark.parametrize("folds", [2, "loso"])
def test_semaine_is_dealt_into_new_folds_only_if_everyone_is_named(folds, roots):
    def tested(folds, **people):
        clips = read(Semaine(roots["semaine"], people=people))
        splits = split_by_fold(clips, folds, 0, roots["semaine"])
        return sorted(sorted(split.test) for split in splits)

    assert tested(None) == [["rec1", "rec12"], ["rec13", "rec9"]]
    with pytest.raises(InputError, match=r"who is in rec13, rec9 is not known.*data\.people"):
        tested(folds, rec1="A", rec12="A")
    assert tested(folds, rec1="A", rec12="A", rec9="B", rec13="B") == [["A"], ["B"]]


def test_semaines_sparse_coding_comes_as_a_manifest(roots, tmp_path):
    write(tmp_path / "few.csv", "frame,AU12\n3,0\n9,1")
    video = roots["sal"].with_name("0.avi")
    (coded,) = read(Semaine(write(tmp_path / "m.csv", f"video,subject,labels\n{video},1,few.csv")))
    assert shown(coded.coding, "AU12") == "???.?????#" + "?" * 14


def test_the_first_release_of_cohn_kanade(roots, tmp_path):
    shutil.copytree(roots["ck"] / "cohn-kanade-images/S002", tmp_path / "cohn-kanade/S002")
    rows = [["Title"], [], [], ["Subject", "Session", "Score"], [2, 3, "1+5d+R12"], [9, 1, 4]]
    write_xlsx(tmp_path / "Cohn-Kanade Database FACS codes_updated.xlsx", rows)
    (coded,) = read(module := CohnKanade(tmp_path))
    assert (coded.clip.name, coded.coding.aus) == ("S002/003", {"AU1", "AU5", "AU12R"})
    assert graded(coded.coding, "AU5") == "." * 23 + "D"
    assert "Left out 6 sequences without a score, such as S002/001" in module.notes


def test_a_frame_too_many_is_noted_and_more_are_a_problem(roots, tmp_path):
    root = shutil.copytree(roots["disfa"], tmp_path / "unpacked" / "DISFA")
    write(root / "ActionUnit_Labels/SN001/SN001_au4.txt", "1,0\n2,0")
    (root / "Videos_LeftCamera/LeftVideoSN002_comp.avi").unlink()
    module, problems = Disfa(root.parent), Problems()
    assert [coded.subject for coded in module.read(problems)] == ["SN003", "SN006"]
    assert problems[0].endswith("SN001_au4.txt: labels for 2 frames, but the video has 24")
    assert problems[1].endswith("LeftVideoSN002_comp.avi: no such file or directory")
    assert module.remarks()[1].endswith("SN003: labels for 25 frames, and a video of 24")
    assert len(read(Disfa(root, exclude=["SN00[12]"]))) == 2
    with pytest.raises(UsageError, match="SN01"):
        read(Disfa(root, exclude=["SN01"]))


@pytest.mark.parametrize(("view", "turn", "side"), [(0, 0, 0), (0, 1, 0), (2, 0, 1), (2, 1, 0)])
def test_mmi_finds_the_frontal_half(view, turn, side, tmp_path):
    face, folder = rendered(0)[0], tmp_path / "Sessions" / "1"
    stored = np.rot90(face, turn)
    if view == 2:
        stored = np.hstack(np.roll([stored, np.zeros_like(stored)], side, 0))
    write(folder / "session.xml", f'<session><track view="{view}"/></session>')
    write(folder / "S001-001-oao_aucs.xml", "<a/>")
    write_video(folder / "S001-001.avi", [stored] * 2)
    (clip,) = Mmi(tmp_path).clips
    assert np.abs(next(iter(clip.video)).image - np.rot90(face, turn).astype(int)).mean() < 4
    assert clip.video.signature() != Mmi(tmp_path, turn=180).clips[0].video.signature()
