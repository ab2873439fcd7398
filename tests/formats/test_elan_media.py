"""ELAN's time line, a player's clock and the frames."""

from xml.etree import ElementTree

import numpy as np
import pytest

from aupt.errors import InputError
from aupt.facs import Estimate, Event, find_events
from aupt.formats.labels import read_labels
from aupt.formats.manifest import read_manifest
from aupt.formats.results.corrections import read_corrected
from tests.formats.labelling import write, write_eaf
from tests.media import greys, write_video
from tests.study.cases import edit_elan, summary_of, write_result

TIMES = np.arange(50) / 25
SMILE = Event(5, 14, (8, 10))


def relink(path, *links):
    """Replace a document's media by these, each a URL and a time origin."""
    tree = ElementTree.parse(path)
    header = tree.find("HEADER")
    for medium in header.findall("MEDIA_DESCRIPTOR"):
        header.remove(medium)
    for url, origin in links:
        kind = "audio/x-wav" if url.endswith(".wav") else "video/*"
        link = {"MEDIA_URL": url, "MIME_TYPE": kind, "TIME_ORIGIN": str(origin)}
        ElementTree.SubElement(header, "MEDIA_DESCRIPTOR", link)
    tree.write(path)
    return path


def smiles(coding):
    return find_events(coding.phases("AU12"))


def through_a_manifest(labels, video):
    manifest = write(labels.with_name("manifest.csv"), f"video,labels\n{video},{labels.name}")
    return smiles(read_manifest(manifest)[0].labels(TIMES))


@pytest.fixture
def late(tmp_path):
    """A video whose picture begins a second after its sound."""
    return write_video(tmp_path / "late.mp4", greys(50), times=1 + TIMES, sound=(0, 3))


@pytest.fixture
def exported(late):
    stem, values = late.parent / "results" / "late", np.full(50, 0.5)
    write_result(stem, TIMES, [{"AU12": Estimate(values, (SMILE,), values)}])
    read_corrected(stem).write_elan(stem.with_suffix(".eaf"), late)
    return stem.with_suffix(".eaf")


@pytest.mark.parametrize(
    ("video", "first"),
    [("a.mp4", 5), ("B 1.avi", 15), ("front/c.mp4", 25), ("side/c.mp4", 35)],
)
def test_each_video_has_its_own_time_origin(tmp_path, video, first):
    links = [("file:///s.wav", 70), ("file:///a.mp4", 0), ("file:///C:\\x\\b%201.mp4", 400)]
    links += [("file:///x/front/c.mp4", 800), ("file:///x/side/c.mp4", 1200)]
    labels = relink(write_eaf(tmp_path / "a.eaf", {"AU12": [(200, 400, "")]}), *links)
    assert through_a_manifest(labels, video) == [Event(first, first + 4)]


def test_a_video_that_is_not_linked_needs_origins_that_agree(tmp_path):
    labels = write_eaf(tmp_path / "a.eaf", {"AU12": [(200, 400, "")]})
    relink(labels, ("file:///a.mp4", 400), ("file:///b.mp4", 400))
    assert through_a_manifest(labels, "renamed.mp4") == [Event(15, 19)]
    relink(labels, ("file:///a.mp4", 0), ("file:///b.mp4", 400))
    with pytest.raises(InputError, match=r"a\.mp4, b\.mp4.*different time origins.*renamed"):
        through_a_manifest(labels, "renamed.mp4")


def test_a_coders_times_are_those_of_the_player(late):
    labels = write_eaf(
        late.with_name("coder.eaf"), {"AU12": [(0, 900, "unknown"), (1200, 1400, "")]}
    )
    relink(labels, ("file:///on/another/computer/late.mp4", 0))
    assert smiles(read_labels(labels, TIMES)) == [Event(5, 9)]
    late.rename(late.with_name("renamed.mp4"))
    assert through_a_manifest(labels, "renamed.mp4") == [Event(5, 9)]


def test_an_event_before_the_picture_is_refused(late):
    labels = write_eaf(late.with_name("coder.eaf"), {"AU12": [(200, 400, "")]})
    with pytest.raises(InputError, match="before the video's first frame"):
        read_labels(labels, TIMES, video_path=late)


def test_an_export_lines_up_with_the_player(exported):
    document = ElementTree.parse(exported)
    origin = int(document.find("HEADER/MEDIA_DESCRIPTOR").get("TIME_ORIGIN"))
    assert origin + int(document.find("TIME_ORDER/TIME_SLOT").get("TIME_VALUE")) == 1200


@pytest.mark.parametrize("video", ["there", "gone", "converted", "unlinked"])
def test_corrections_come_back_on_their_frames(exported, late, aupt_cli, video):
    if video == "gone":
        late.unlink()
    if video in ("converted", "unlinked"):
        relink(exported, *[("file:///late.mov", 0)] * (video == "converted"))
    assert read_corrected(exported.with_suffix("")).notes == ()
    edit_elan(exported, "AU12", add=[(800, 1000, "")])
    events = [SMILE, Event(20, 24)]
    assert (
        list(read_corrected(exported.with_suffix("")).faces[0].estimates["AU12"].events) == events
    )
    assert smiles(read_labels(exported, TIMES)) == events
    assert through_a_manifest(exported, "../late.mp4") == events
    assert aupt_cli("summarize", exported.parent).status == 0
    assert summary_of(exported.parent).loc["AU12", "events"] == 2


def test_an_export_that_records_no_first_frame_counts_from_it(exported, late):
    tree = ElementTree.parse(relink(exported, (f"file://{late.as_posix()}", 0)))
    for name in ("aupt_video", "aupt_first_frame_ms"):
        tree.find("HEADER").remove(tree.find(f"HEADER/PROPERTY[@NAME='{name}']"))
    tree.write(exported)
    assert read_corrected(exported.with_suffix("")).notes == ()
    assert through_a_manifest(exported, "../late.mp4") == [SMILE]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("a.MOV", "video/quicktime"),
        ("a.m4v", "video/mp4"),
        ("a.ts", "video/*"),
        ("a.avi", "video/*"),
    ],
)
def test_media_types_are_elans_own(exported, name, kind):
    read_corrected(exported.with_suffix("")).write_elan(exported, exported.with_name(name))
    assert ElementTree.parse(exported).find("HEADER/MEDIA_DESCRIPTOR").get("MIME_TYPE") == kind
