import numpy as np
import pytest

from aupt.errors import InputError
from aupt.facs import Event, find_events, frame_edges
from aupt.formats.labels import read_labels
from tests.formats.labelling import TIMES, graded, shown, write, write_eaf


@pytest.fixture
def read(tmp_path):
    def read(tiers, origin=0, time_s=TIMES, face=None):
        return read_labels(write_eaf(tmp_path / "a.eaf", tiers, origin), time_s, face)

    return read


def test_values_give_phases_and_levels(read):
    smile = [(40, 120, "Onset"), (120, 160, "apex high"), (160, 200, "offset, slow")]
    brow = [(0, 40, "C"), (80, 120, "AU04"), (160, 200, ""), (240, 280, "unknown")]
    brow += [(320, 360, "a bit odd"), (400, 440, "0")]
    coding = read({"au 12": smile, "AU04": brow, "45": [], "speech": [(0, 99_000, "hello")]})
    assert (shown(coding, "AU12"), graded(coding, "AU12")) == (".<<=>.......", "...h........")
    assert (shown(coding, "AU4"), graded(coding, "AU4")) == ("#.#.#.?.#...", "C...........")
    assert (shown(coding, "AU45"), shown(coding, "AU1")) == ("." * 12, "?" * 12)


@pytest.mark.parametrize("fps", [23.976, 29.97, 59.94, 200])
def test_rounding_to_milliseconds_moves_no_frame(read, fps):
    time_s = np.arange(400) / fps
    edges, events = np.round(1000 * frame_edges(time_s)).astype(int), range(3, 400, 7)
    coding = read({"AU12": [(edges[i - 1], edges[i + 1], "") for i in events]}, time_s=time_s)
    assert find_events(coding.phases("AU12")) == [Event(i - 1, i) for i in events]


def test_a_short_annotation_keeps_a_frame_and_the_media_may_be_offset(read):
    assert shown(read({"AU45": [(45, 55, "")]}, origin=80), "AU45") == "...#........"


def test_levels_on_a_dependent_tier(tmp_path):
    child = """<TIER TIER_ID="AU12 intensity"><ANNOTATION><REF_ANNOTATION ANNOTATION_REF="a0">
        <ANNOTATION_VALUE>D</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION></TIER>"""
    path = write_eaf(tmp_path / "a.eaf", {"AU12 (lip corner puller)": [(40, 120, "apex")]})
    write(path, path.read_text().replace("</TIER>", "</TIER>" + child))
    coding = read_labels(path, TIMES)
    assert (shown(coding, "AU12"), graded(coding, "AU12")) == (".==.........", ".DD.........")


def test_faces(read):
    tiers = {"AU12 (face 0)": [(0, 40, "")], "AU12 (face 1)": [(40, 80, "")]}
    assert shown(read(tiers, face="left"), "AU12") == "#..........."
    assert shown(read(tiers, face=1), "AU12") == ".#.........."
    with pytest.raises(InputError, match="faces 0 and 1"):
        read(tiers)


@pytest.mark.parametrize(
    ("tiers", "words"),
    [
        ({"speech": [], "Person1": []}, "no AU tier.*speech, Person1"),
        ({"AU12": [(0, 80, "")], "12": [(40, 120, "")]}, "AU12 at 0.04 s: annotations overlap"),
        ({"AU12": [(400, 2000, "")]}, "AU12 at 0.4 s: .* past the video's end"),
        ({"AU12": [("", 80, "x")]}, "not aligned"),
    ],
)
def test_what_is_wrong_is_named(read, tiers, words):
    with pytest.raises(InputError, match=words):
        read(tiers)


@pytest.mark.parametrize(
    ("text", "words"),
    [("<a>", "not readable as XML"), ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "entities")],
)
def test_broken_and_expanding_xml_is_refused(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        read_labels(write(tmp_path / "a.eaf", text), TIMES)
