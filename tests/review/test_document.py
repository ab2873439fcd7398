"""Saving changes into the files that summarize reads, without losing anything."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import aupt
from aupt.facs import Estimate, Event, Level, combine
from aupt.formats.results.corrections import read_corrected
from aupt.review.changes import Annotation, Change, ConflictError
from aupt.review.document import Document
from aupt.review.model_events import read_model_events
from tests.review.cases import LENGTH, SMILES, face
from tests.study.cases import edit_elan, write_result

FORMAT_1 = Path(__file__).parents[1] / "data" / "study-v1" / "results"


class Tab:
    """Stands for a page: it goes on showing what it saw when it was opened."""

    def __init__(self, stem, au="AU12"):
        self.document, self.au = Document(stem, stem.parent / "lock"), au
        self.seen = self.document.snapshot()
        self.events = self.seen.events.lanes.get((0, au))

    def save(self, **parts):
        change = Change(prediction=self.seen.prediction, face=0, au=self.au, **parts)
        return self.document.save(change)

    def move(self, index, **moments):
        old = self.events[index]
        return self.save(remove=[old], add=[old.model_copy(update=moments)])


def table(stem):
    return stem.with_suffix(".events.csv")


def spans(stem, au="AU12"):
    return [(e.start, e.end) for e in read_corrected(stem).faces[0].estimates[au].events]


def test_a_change_reaches_the_summary_and_taking_it_back_gives_the_same_bytes(stem):
    tab, original = Tab(stem), table(stem).read_bytes()
    new = Annotation(kind="event", start=150, end=159, apex=(152, 155), level=Level.C)
    unknown = Annotation(kind="unknown", start=0, end=9)
    assert tab.save(remove=tab.events[1:], add=[new, unknown], mark=[(0, 99)]) == []

    row = pd.read_csv(table(stem)).iloc[-1]
    assert row[["start_s", "end_s", "peak_level", "score"]].tolist() == [6, 6.36, "C", 0.45]
    assert stem.with_suffix(".reviewed.csv").read_text().split()[1:] == ["0,AU12,0.0,4.0"]
    summary = aupt.summarize(stem.parent).set_index("au").loc["AU12"]
    assert summary[["events", "tracked_s", "mean_duration_s"]].tolist() == [2, 7.2, 1.0]

    tab.save(remove=[new, unknown], add=tab.events[1:], unmark=[(0, 99)])
    assert table(stem).read_bytes() == original
    assert not stem.with_suffix(".reviewed.csv").exists()


def test_two_tabs_merge_unless_they_change_the_same_event(stem):
    one, other = Tab(stem), Tab(stem)
    for _ in range(2):  # The second time stands for an answer that was lost.
        one.move(0, end=65)
    other.move(1, start=95)
    crossing = Annotation(kind="event", start=62, end=70)
    for refused in ({"remove": other.events[:1]}, {"add": [crossing], "mark": [(0, 5)]}):
        with pytest.raises(ConflictError):
            other.save(**refused)
    assert spans(stem) == [(20, 65), (95, 129)]
    assert not stem.with_suffix(".reviewed.csv").exists()


def test_own_columns_stay_on_their_rows_and_other_text_is_backed_up(stem):
    tab, rows = Tab(stem), pd.read_csv(table(stem))
    rows["My note"] = ["asymmetric; check", "", "007"]
    table(stem).write_text(
        saved := "Coded by Ann\n" + rows.to_csv(sep=";", decimal=",", index=False)
    )
    with pytest.raises(ConflictError):  # It would drop a note that this tab has not seen.
        tab.move(0, start=15)

    tab = Tab(stem)
    assert "p1.events.csv.bak" in tab.move(0, start=15)[0]
    assert tab.move(1, start=60) == []
    rows = pd.read_csv(table(stem), dtype=str).fillna("")
    assert rows[["start_frame", "My note"]].to_numpy().tolist() == [
        ["15", "asymmetric; check"],
        ["60", "007"],
        ["70", ""],
    ]
    assert stem.with_suffix(".events.csv.bak").read_text() == saved


def test_a_row_that_an_unknown_stretch_hides_is_backed_up(stem):
    table(stem).write_text("au,start_s,end_s,status\n12,1,2,\n12,0,3,unknown\n")
    assert ".bak" in Tab(stem).save(add=[Annotation(kind="event", start=90, end=99)])[0]


def test_marks_with_a_column_of_the_users_are_backed_up(stem):
    marks = stem.with_suffix(".reviewed.csv")
    marks.write_text(text := "au,start_s,end_s,coder\nall,,2,Ann\n")
    Tab(stem).save(mark=[(50, 74)])
    assert marks.read_text().split()[1:] == ["0,AU12,0.0,3.0", "0,AU45,0.0,2.0"]
    assert stem.with_suffix(".reviewed.csv.bak").read_text() == text


@pytest.mark.parametrize("renames", range(5))
def test_a_crash_at_any_step_keeps_the_corrections_from_elan(stem, renames, monkeypatch):
    read_corrected(stem).write_elan(elan := stem.with_suffix(".eaf"), None)
    edit_elan(elan, "AU12", remove=(4000, 6000))
    pd.read_csv(table(stem)).to_excel(stem.with_suffix(".events.xlsx"), index=False)
    tab, edited, left = Tab(stem), elan.read_bytes(), iter(range(renames))

    def replace(draft, path, rename=Path.replace):
        if next(left, None) is None:
            raise OSError("power cut")
        return rename(draft, path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        if renames < 4:
            with pytest.raises(OSError, match="power cut"):
                tab.move(0, end=65)
            assert spans(stem) == [(20, 59)]
        else:
            assert len(tab.move(0, end=65)) == 2
    tab.move(0, end=65)
    assert spans(stem) == [(20, 65)]
    assert stem.with_suffix(".eaf.bak").read_bytes() == edited


def test_a_folder_of_format_1_keeps_its_corrections(tmp_path):
    root = shutil.copytree(FORMAT_1, tmp_path / "results")
    for name in ("p1-rest", "p2-rest"):
        Tab(root / "videos" / name, "AU14").save(add=[Annotation(kind="event", start=3, end=9)])
    aupt.summarize(root)
    before, after = (pd.read_csv(folder / "events.csv") for folder in (FORMAT_1, root))
    added = after["au"] == "AU14"
    assert added.sum() == 2
    pd.testing.assert_frame_equal(
        after[~added][before.columns].reset_index(drop=True), before, check_dtype=False
    )


def test_a_combination_follows_its_parts_and_cannot_be_edited(tmp_path):
    parts = face() | {"AU6": face([Event(40, 110, (45, 105))])["AU12"]}
    estimates = parts | {"AU6+12": combine("AU6+12", parts)}
    write_result(stem := tmp_path / "p1", np.arange(LENGTH) / 25, [estimates])
    Tab(stem).move(0, end=65)
    rows = pd.read_csv(table(stem)).query("au == 'AU6+12'")
    assert rows[["start_frame", "end_frame"]].to_numpy().tolist() == [[40, 65], [100, 110]]
    with pytest.raises(ConflictError, match="follows its parts"):
        Tab(stem, "AU6+12").move(0, end=66)


def test_a_change_for_an_earlier_prediction_is_refused(stem):
    tab = Tab(stem)
    write_result(stem, np.arange(LENGTH) / 30, [face()])
    with pytest.raises(ConflictError, match="predicted again"):
        tab.move(0, end=65)


def test_the_models_events_come_back_from_the_frames_alone(tmp_path):
    events = (
        *SMILES,
        Event(130, 140, (135, 140)),
        Event(170, 179, (175, 179)),
        Event(190, 199, (190, 195)),
    )
    score = face()["AU12"].score
    score[40:43] = np.nan  # Short enough for the first smile to last through it.
    levels = np.eye(3)[(np.arange(LENGTH) >= 100) * 2]
    own = {"AU12": Estimate(score, events, score, levels)}
    write_result(stem := tmp_path / "p1", np.arange(LENGTH) / 25, [face(), face() | own])
    original = Tab(stem).seen
    table(stem).unlink()
    found = read_model_events(stem.with_suffix(".frames.csv"), original.frames)
    assert found == original.events.lanes
    assert [event.level for event in found[1, "AU12"]] == [Level.LOW, *[Level.HIGH] * 4]
