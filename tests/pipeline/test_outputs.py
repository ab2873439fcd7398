import json
import os

import pytest

from aupt.errors import InputError
from aupt.pipeline.outputs import Outputs
from aupt.pipeline.staging import staged
from aupt.video import open_video

RECIPE = {"aus": (12, 45)}


@pytest.fixture
def video(tmp_path):
    (path := tmp_path / "a.mp4").write_bytes(b"frames")
    return open_video(path)


@pytest.fixture
def outputs(tmp_path):
    return Outputs(tmp_path / "out")


def write(outputs, video, name="a", suffixes=(".csv",), text="first"):
    writers = dict.fromkeys(suffixes, lambda path: path.write_text(text))
    outputs.write(name, video, RECIPE, {"tracked": 1}, writers)


def test_a_failed_write_keeps_the_old_file_and_names_it(tmp_path):
    def fail():
        with staged(path) as draft:
            draft.write_text("half")
            raise OSError(28, "No space left on device")

    (path := tmp_path / "a.csv").write_text("old")
    with pytest.raises(OSError, match=r"No space.*a\.csv"):
        fail()
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_finished_means_the_same_source_and_recipe_and_every_file(outputs, video):
    assert not outputs.is_finished("a", video, RECIPE, [".csv"])
    assert not outputs.root.exists()
    write(outputs, video)
    assert outputs.is_finished("a", video, RECIPE, [".csv"])
    assert not outputs.is_finished("a", video, {"aus": (12,)}, [".csv"])
    assert not outputs.is_finished("a", video, RECIPE, [".csv", ".png"])
    os.utime(video.path, (0, 0))
    assert not outputs.is_finished("a", video, RECIPE, [".csv"])


def test_an_edited_result_is_kept(outputs, video):
    write(outputs, video)
    (path := outputs.path("a", ".csv")).write_text("fixed")
    assert outputs.is_finished("a", video, RECIPE, [".csv"])
    with pytest.raises(InputError, match="has been edited"):
        outputs.is_finished("a", video, {}, [".csv"])
    with pytest.raises(InputError, match="has been edited"):
        write(outputs, video, text="second")
    assert path.read_text() == "fixed"


def test_another_videos_result_is_kept(outputs, video, tmp_path):
    write(outputs, video)
    (other := tmp_path / "b.mp4").write_bytes(b"other frames")
    with pytest.raises(InputError, match="is the result of"):
        write(outputs, open_video(other))


def test_a_moved_video_is_not_done_again(outputs, video, tmp_path):
    write(outputs, video)
    moved = open_video(video.path.rename(tmp_path / "moved.mp4"))
    assert outputs.is_finished("a", moved, RECIPE, [".csv"])


def test_files_of_an_old_recipe_go_but_not_those_of_another_command(outputs, video):
    write(Outputs(outputs.root, "extract"), video, suffixes=[".h5"])
    write(outputs, video, suffixes=[".csv", ".png"])
    write(outputs, video)
    assert sorted(path.name for path in outputs.root.glob("a.*")) == ["a.csv", "a.h5"]


def test_a_name_that_cannot_be_written_is_its_own_clips_fault(outputs, video):
    with pytest.raises(InputError, match="n" * 250):
        write(outputs, video, name="n" * 250)


@pytest.mark.parametrize("theirs", ['{"mine": 1}', "[1]", "notes"])
def test_a_users_run_json_is_kept(outputs, video, theirs):
    write(outputs, video)
    (outputs.root / "run.json").write_text(theirs)
    outputs.write_run(RECIPE)
    assert (outputs.root / "run.json").read_text() == theirs
    run = json.loads((outputs.root / "results.run.json").read_text())
    assert run == {
        "aus": [12, 45],
        "videos": {"a": {"source": str(video.path.resolve()), "tracked": 1}},
    }
