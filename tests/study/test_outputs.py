import json
from dataclasses import replace

import pytest

from aupt.errors import InputError
from aupt.formats.atomic import atomic_write
from aupt.study.outputs import Origin, OutputFolder

ORIGIN = Origin("a", "/videos/a.mp4", "6:1", {"aus": [12, 45]}, {"tracked": 1})


@pytest.fixture
def outputs(tmp_path):
    return OutputFolder(tmp_path / "out", [".csv"])


def write(outputs, origin=ORIGIN, text="first"):
    outputs.write(origin, dict.fromkeys(outputs.suffixes, lambda path: path.write_text(text)))


def test_a_failed_write_keeps_the_old_file_and_names_it(tmp_path):
    def fail():
        with atomic_write(path) as draft:
            draft.write_text("half")
            raise OSError(28, "No space left on device")

    (path := tmp_path / "a.csv").write_text("old")
    with pytest.raises(OSError, match=r"No space.*a\.csv"):
        fail()
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_finished_means_the_same_video_and_recipe_and_every_file(outputs):
    assert not outputs.is_finished(ORIGIN)
    assert not outputs.root.exists()
    write(outputs)
    assert outputs.is_finished(ORIGIN)
    assert outputs.is_finished(replace(ORIGIN, source="/moved/a.mp4"))
    assert not outputs.is_finished(replace(ORIGIN, recipe={"aus": [12]}))
    assert not outputs.is_finished(replace(ORIGIN, signature="6:2"))
    assert not replace(outputs, suffixes=[".csv", ".png"]).is_finished(ORIGIN)


def test_an_edited_result_is_kept(outputs):
    write(outputs)
    (path := outputs.root / "a.csv").write_text("fixed")
    assert outputs.is_finished(ORIGIN)
    for attempt in (lambda: outputs.check_unedited("a"), lambda: write(outputs, text="second")):
        with pytest.raises(InputError, match="has been edited"):
            attempt()
    assert path.read_text() == "fixed"


def test_another_videos_result_is_kept(outputs):
    write(outputs)
    with pytest.raises(InputError, match="is the result of"):
        write(outputs, replace(ORIGIN, source="/other/a.mp4", signature="12:1"))


def test_files_of_an_old_recipe_go_but_not_those_of_another_command(outputs):
    write(OutputFolder(outputs.root, [".h5"], "extract"))
    write(replace(outputs, suffixes=[".csv", ".png"]))
    write(outputs)
    assert sorted(path.name for path in outputs.root.glob("a.*")) == ["a.csv", "a.h5"]


def test_a_name_that_cannot_be_written_is_its_own_clips_fault(outputs):
    with pytest.raises(InputError, match="n" * 250):
        write(outputs, replace(ORIGIN, name="n" * 250))


@pytest.mark.parametrize("theirs", ['{"mine": 1}', "[1]", "notes"])
def test_a_users_run_json_is_kept(outputs, theirs):
    write(outputs)
    (outputs.root / "run.json").write_text(theirs)
    outputs.write_run(ORIGIN.recipe, outputs.origins)
    assert (outputs.root / "run.json").read_text() == theirs
    run = json.loads((outputs.root / "results.run.json").read_text())
    assert run == {"aus": [12, 45], "videos": {"a": {"source": ORIGIN.source, "tracked": 1}}}
