"""The command, who is let in, and which videos are found."""

import io
import json
import re
import shutil
import signal
import socket
import subprocess
import sys
import wave
from http.client import HTTPConnection
from itertools import islice
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image

import aupt
from aupt import InputError
from aupt.review.guard import Guard
from aupt.review.sources import find_source
from aupt.review.workspace import Workspace, digest
from aupt.study.members import Member, Study
from aupt.video import open_video
from tests.footage import numbered, write_numbered
from tests.media import write_image, write_video
from tests.review.cases import LENGTH

VIDEO = f"videos/{digest('p1')}"


def ask(link, path="", body=None, **headers):
    """Sends the path as it is written. One that begins with a slash leaves out the secret."""
    url = urlsplit(link)
    connection = HTTPConnection(url.netloc)
    target = path if path.startswith("/") else url.path + path
    connection.request("POST" if body else "GET", target, body, headers)
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_prints_its_link_first_and_stops_at_ctrl_c(stem):
    command = [sys.executable, "-m", "aupt", "review", stem.parent, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = server.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}/", link)
            assert json.loads(ask(link, "study").body)["videos"][0]["name"] == "p1"
        finally:
            server.send_signal(signal.SIGINT)
        assert "aupt summarize" in server.stdout.read()
    assert server.returncode == 0


def test_wrong_folders_and_a_taken_port_are_explained(stem, tmp_path, aupt_cli):
    (tmp_path / "empty").mkdir()
    part = shutil.copytree(stem.parent, tmp_path / "study" / "part")
    Study(part.parent).save()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for words, status, cause in (
            ([tmp_path / "missing"], 1, "no such folder"),
            ([tmp_path / "empty"], 1, "found no results"),
            ([part], 1, "only a part of a study"),
            ([stem.parent, "--videos", tmp_path / "missing"], 2, "needs a folder"),
            ([stem.parent, "--port", taken.getsockname()[1]], 2, "is in use"),
        ):
            run = aupt_cli("review", *words, "--no-browser")
            assert (run.status, run.out) == (status, "")
            assert cause in run.err


def test_only_the_page_itself_is_let_in(stem, serve):
    link = serve(stem.parent)
    for path in ("/", "/main.js", "/study", f"/{'0' * 32}/study", f"/{VIDEO}/curves"):
        assert ask(link, path).status == 403
    for headers in (
        {"Host": "lab.example"},
        {"Host": "localhost.lab.example"},
        {"Origin": "http://lab.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert ask(link, "study", **headers).status == 403
        assert ask(link, "tables", "{}", **headers).status == 403
    assert not (stem.parent / "summary.csv").exists()

    tunnelled = ask(link, Host="localhost:9000", Origin="http://localhost:9000")
    assert tunnelled.status == 200
    assert tunnelled.headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert tunnelled.headers["Cache-Control"] == "no-store"


def test_the_browsers_ticket_works_once(stem, serve):
    link, ticket = serve(stem.parent, guard := Guard()), f"/{guard.ticket}"
    assert ask(link, ticket).headers["Location"] == urlsplit(link).path
    assert ask(link, ticket).status == 403


def test_no_other_file_is_served_or_written(stem, serve, tmp_path):
    for suffix in (".frames.csv", ".events.csv"):
        shutil.copy(stem.with_suffix(suffix), tmp_path / f"outside{suffix}")
    Study(stem.parent, {}, [Member("../outside"), Member(str(tmp_path / "outside"))]).save()
    link = serve(stem.parent)
    assert [video["name"] for video in json.loads(ask(link, "study").body)["videos"]] == ["p1"]
    for path in ("../guard.py", "..%2Fguard.py", "p1.events.csv", f"videos/{digest('../outside')}"):
        assert ask(link, path).status == 404


def test_bad_changes_are_refused_and_write_nothing(stem, serve):
    link, before = serve(stem.parent), stem.with_suffix(".events.csv").read_bytes()
    lane = {"prediction": json.loads(ask(link, VIDEO).body)["prediction"], "face": 0, "au": "AU12"}
    event = {"kind": "event", "start": 5, "end": 9}
    for change, status in (
        ({"add": [event | {"end": 4}]}, 400),
        ({"add": [event | {"level": 9}]}, 400),
        ({"mark": [[-1, 4]]}, 400),
        ({"add": [event | {"start": 195, "end": LENGTH}]}, 409),
        ({"add": [event], "face": 1}, 409),
        ({"add": [event], "au": "=1+1"}, 409),
        ({"add": [{"kind": "unknown", "start": 10, "end": 60}]}, 409),
    ):
        assert ask(link, f"{VIDEO}/changes", json.dumps(lane | change)).status == status
    assert stem.with_suffix(".events.csv").read_bytes() == before
    assert not stem.with_suffix(".reviewed.csv").exists()


def test_any_part_of_the_sound_is_that_of_the_whole(stem, serve):
    write_numbered(stem.with_suffix(".avi"), range(LENGTH), "mpeg4", sound="pcm_s16le", beeps=[5])
    link, path = serve(stem.parent), f"{VIDEO}/sound.wav"
    with wave.open(io.BytesIO(whole := ask(link, path).body)) as sound:
        samples, rate = np.frombuffer(sound.readframes(10**6), "<i2"), sound.getframerate()
    assert len(samples) == 8 * rate
    assert np.argmax(samples > 4000) / rate == pytest.approx(5, abs=0.002)
    for start, stop in ((0, 2), (41, 70_000), (240_101, 250_000)):
        part = ask(link, path, Range=f"bytes={start}-{stop - 1}")
        assert (part.status, part.body) == (206, whole[start:stop])
    assert ask(link, path, Range=f"bytes={len(whole)}-").status == 416


def test_videos_are_found_after_a_move_but_never_one_that_only_has_the_name(stem, tmp_path):
    (tmp_path / "videos").mkdir()
    path = write_numbered(tmp_path / "videos" / "p1.avi", range(9), "mpeg4")
    member = Member("p1", r"C:\lab\videos\p1.avi", signature=open_video(path).signature())

    def found(videos=None):
        return find_source(member, np.arange(9) / 25, stem.parent, videos).video.path

    assert found() == path
    (archive := tmp_path / "disk" / "2024").mkdir(parents=True)
    moved = path.rename(archive / path.name)
    with pytest.raises(InputError, match=r"p1\.avi was not found.*--videos"):
        found()
    write_numbered(path, range(9, 18), "mjpeg")
    with pytest.raises(InputError, match="is not the video that these results came from"):
        found()
    assert found(tmp_path / "disk") == moved


def test_a_folder_of_frames_is_a_video(stem, tmp_path):
    (folder := tmp_path / "p1").mkdir()
    for number in range(LENGTH):
        write_image(folder / f"{number}.png", numbered(number))
    Study(stem.parent, {}, [Member("p1", str(folder), fps=25)]).save()
    assert Workspace(stem.parent).pictures(digest("p1"), "").chunk(0, 19).count(b"JFIF") == 10


@pytest.mark.parametrize("turns", [1, 2])
def test_the_enlarged_face_is_upright_in_a_turned_video(tmp_path, turns):
    images, faces = [frame.image for frame in islice(open_video(aupt.DEMO_CLIP), 6)], []
    for name, own in (("upright", images), ("turned", np.rot90(images, turns, (1, 2)))):
        aupt.predict_files(write_video(tmp_path / f"{name}.mp4", own), tmp_path / "out", aus=[45])
        chunk = Workspace(tmp_path / "out").pictures(digest(name), "").chunk(0, 0)
        picture = Image.open(io.BytesIO(chunk[4:]))
        faces.append(np.asarray(picture, float)[:, : picture.height])
    assert np.abs(faces[0] - faces[1]).mean() < 5
