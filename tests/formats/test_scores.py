"""Which rows of OpenFace's and py-feat's files count, and whose they are."""

import numpy as np
import pandas as pd
import pytest

from aupt.errors import InputError
from aupt.formats.scores.openface import is_openface_header, read_openface
from aupt.formats.scores.pyfeat import is_pyfeat_header, read_pyfeat
from aupt.formats.tables.numeric import NumericTable

FRAMES = np.arange(60)
OUTLINE = {0: (-60, 0), 8: (0, 80), 16: (60, 0), 19: (-30, -40), 24: (30, -40)}


def openface(x, value, face_id=0, position="landmarks"):
    """A person at ``x`` pixels whose AU12 is ``value`` on a scale from 0 to 1."""
    table = {"frame": FRAMES + 1, "face_id": face_id, "timestamp": FRAMES / 25}
    table |= {"confidence": 0.98, "success": 1, "AU12_r": 5.0 * value}
    if position == "landmarks":
        table |= {f"x_{point}": x + dx for point, (dx, _) in OUTLINE.items()}
        table |= {f"y_{point}": 200 + dy for point, (_, dy) in OUTLINE.items()}
    if position == "pose":
        depth = np.random.default_rng(0).uniform(500, 900, len(FRAMES))
        table |= {"pose_Tx": (x - 320) * depth / 500, "pose_Ty": 0.0, "pose_Tz": depth}
    return pd.DataFrame(table)


def pyfeat(x, value, score=0.99):
    rect = {"FaceRectX": 1.0 * x, "FaceRectY": 50.0, "FaceRectWidth": 80.0, "FaceRectHeight": 100.0}
    return pd.DataFrame(rect | {"FaceScore": score, "AU12": value, "frame": FRAMES})


def read_file(path):
    table = NumericTable(path, lambda row: is_openface_header(row) or is_pyfeat_header(row), "AUs")
    return (read_openface if is_openface_header(table.columns) else read_pyfeat)(table, 25)


@pytest.fixture
def read(tmp_path):
    def read(*tables):
        table = pd.concat(tables).sort_values("frame", kind="stable")
        table.to_csv(tmp_path / "a.csv", index=False)
        return read_file(tmp_path / "a.csv")

    return read


def seen(scores):
    """By face, how many frames have each value."""
    return {
        number: pd.Series(face.signals["AU12"].values).round(2).value_counts().to_dict()
        for number, face in scores.faces.items()
    }


@pytest.mark.parametrize("position", ["landmarks", "pose"])
def test_people_keep_their_scores_when_face_id_changes_hands(read, position):
    swapped = (FRAMES >= 30).astype(int)
    scores = read(openface(500, 0.8, swapped, position), openface(150, 0.4, 1 - swapped, position))
    assert (seen(scores), scores.notes) == ({0: {0.8: 60}, 1: {0.4: 60}}, ())
    assert scores.faces[1].typical_x < scores.faces[0].typical_x


def test_a_person_who_is_found_again_under_a_new_face_id(read):
    again = openface(500, 0.8, np.where(FRAMES < 30, 1, 2)).drop(range(25, 30))
    assert seen(read(openface(150, 0.4), again)) == {0: {0.4: 60}, 1: {0.8: 55}}


def test_people_who_take_turns_in_two_places_stay_apart(read):
    scores = read(openface(150, 0.4)[:30], openface(500, 0.8, 1)[30:])
    assert seen(scores) == {0: {0.4: 30}, 1: {0.8: 30}}


def test_without_positions_faces_go_by_face_id_with_a_note(read):
    scores = read(openface(0, 0.4, 0, None), openface(0, 0.8, 3, None))
    assert seen(scores) == {0: {0.4: 60}, 3: {0.8: 60}}
    assert "may be swapped" in scores.notes[0]
    assert read(openface(0, 0.4, 0, None)).notes == ()


@pytest.mark.parametrize("position", ["landmarks", "pose", None])
def test_a_file_in_which_openface_found_nobody(read, position):
    assert seen(read(openface(150, 0.4, 0, position).assign(success=0))) == {0: {}}


def test_two_videos_in_one_openface_file_are_refused(read):
    with pytest.raises(ValueError, match="two rows for frame 0"):
        read(openface(150, 0.4), openface(150, 0.8))


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        (pyfeat(104, 0.9, 0.55)[20:21], "1 of its rows, which repeat a face"),
        (pyfeat(120, 0.9, 0.98), "60 of its rows, which repeat a face"),
        (pyfeat(400, 0.9, 0.6), "60 of its rows, whose face is too brief or too doubtful"),
        (pyfeat(400, 0.9)[:2], "2 of its rows, whose face is too brief or too doubtful"),
    ],
    ids=["doubled once", "doubled throughout", "weak", "brief"],
)
def test_false_boxes_make_no_second_person(read, extra, words):
    scores = read(extra, pyfeat(100, 0.2))
    assert seen(scores) == {0: {0.2: 60}}
    assert words in scores.notes[0]


def test_headings_with_spaces_still_give_the_boxes(read):
    table = pd.concat([pyfeat(100, 0.2), pyfeat(400, 0.9)])
    table.columns = table.columns.str.replace("Face", "Face ").str.replace("Rect", "Rect ")
    assert seen(read(table)) == {0: {0.2: 60}, 1: {0.9: 60}}


def test_two_trackers_on_one_face(read):
    second = openface(155, 0.8, 1).assign(confidence=0.88)[20:]
    assert seen(read(openface(150, 0.4), second)) == {0: {0.4: 60}}


def test_people_cheek_to_cheek_are_two(read):
    assert seen(read(pyfeat(160, 0.9), pyfeat(100, 0.2))) == {0: {0.2: 60}, 1: {0.9: 60}}


def test_a_weak_box_continues_a_person(read):
    assert seen(read(pyfeat(100, 0.2, np.where(FRAMES < 30, 0.99, 0.6)))) == {0: {0.2: 60}}
    scores = read(pyfeat(100, 0.2, 0.6))
    assert (seen(scores), "confidence" in scores.notes[0]) == ({0: {0.2: 60}}, True)


@pytest.mark.parametrize(
    "blank", [{"FaceRectX": np.nan}, {"FaceScore": 0}, {"FaceRectWidth": 0, "FaceRectHeight": 0}]
)
def test_scores_of_a_row_without_a_face_are_not_observed(read, blank):
    table = pyfeat(100, 0.2)
    assert seen(read(table[:40], table[40:].assign(AU12=0.7, **blank))) == {0: {0.2: 40}}
    assert seen(read(table.assign(**blank))) == {0: {}}


def test_a_person_who_changes_seats_is_not_taken_for_one_who_comes_later(read):
    scores = read(pyfeat(np.where(FRAMES < 20, 100, 700), 0.2), pyfeat(300, 0.9)[40:])
    assert seen(scores) == {0: {0.2: 60}, 1: {0.9: 20}}
    assert "face 0 jumps to another place at frame 20" in scores.notes[0]


def test_intensities_on_another_scale(read):
    assert "no intensity passes 1" in read(openface(150, 0.2)).notes[0]
    assert read(openface(150, 0.21)).notes == read(openface(150, 0)).notes == ()
    with pytest.raises(ValueError, match="intensities reach 100"):
        read(openface(150, 20))


@pytest.mark.parametrize("row", [0, 59])
def test_a_row_longer_than_the_header_is_refused(tmp_path, row):
    header, *lines = openface(150, 0.5).to_csv(index=False).splitlines()
    lines[row] = lines[row].replace("2.5", "2,5")
    (tmp_path / "a.csv").write_text("\n".join([header, *lines]))
    with pytest.raises(InputError, match=f"row {row + 2}: more cells than the header"):
        read_file(tmp_path / "a.csv")


@pytest.mark.parametrize(
    "changes",
    [{",": ", ", ".": ","}, {"\n": ",,\n"}],
    ids=["decimal commas", "trailing separators"],
)
def test_rows_that_only_look_longer(tmp_path, changes):
    header, _, body = openface(150, 0.5).to_csv(index=False, lineterminator="\n").partition("\n")
    body = body.translate(str.maketrans(changes))
    (tmp_path / "a.csv").write_text(f"{header.replace(',', ', ')}\n{body}")
    assert seen(read_file(tmp_path / "a.csv")) == {0: {0.5: 60}}


@pytest.mark.parametrize("seed", range(5))
def test_three_restless_people_with_gaps_and_ids_dealt_anew_in_each_frame(read, seed):
    rng = np.random.default_rng(seed)
    ids = rng.permuted(np.tile([0, 1, 2], (len(FRAMES), 1)), axis=1)
    pan, values = rng.normal(0, 15, len(FRAMES)).cumsum(), [0.4, 0.6, 0.8]
    tables = [
        openface(300 * i + pan + rng.normal(0, 8, len(FRAMES)), value, ids[:, i])
        for i, value in enumerate(values)
    ]
    tables = [table[rng.random(len(FRAMES)) > 0.2] for table in tables]
    expected = [{value: len(table)} for value, table in zip(values, tables, strict=True)]
    assert sorted(seen(read(*tables)).values(), key=min) == expected
