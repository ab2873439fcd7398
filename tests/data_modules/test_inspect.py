import pytest
from PIL import Image

from tests.data_modules.trees import TREES, blank
from tests.formats.labelling import write


def rows(run):
    return [line.split() for line in run.out.splitlines()]


def test_counts_and_durations(aupt_cli, tmp_path):
    run = aupt_cli("inspect", TREES["sal"](tmp_path, blank))
    assert run.status == 0
    assert "4 subjects, 4 clips, 96 frames at 25 frames/s" in run.out
    assert ["P3", "1", "24", "0.96"] in rows(run)
    assert ["AU12", "4", "4", "3", "0", "0.56", "0.56", "0.56", "56", "40", "0"] in rows(run)


def test_a_database_states_its_protocol(aupt_cli, tmp_path):
    run = aupt_cli("inspect", TREES["disfa"](tmp_path, blank), "data=disfa")
    assert run.out.startswith(
        "DISFA: left camera; active from intensity 2; three standard folds;"
        " usual AUs 1 2 4 6 9 12 25 26\n"
    )
    assert ["SN006", "2", "1", "24", "0.96"] in rows(run)
    assert aupt_cli("inspect", tmp_path, "data=disfa", "data.camera=top").status == 2


@pytest.mark.parametrize("command", ["inspect", "train", "evaluate"])
def test_every_problem_is_listed_with_file_and_row(command, aupt_cli, tmp_path):
    manifest = TREES["sal"](tmp_path, blank)
    write(tmp_path / "bad.csv", "au,start_frame,end_frame\n12,1,5\n12,5,6\n4,9,8\n4,20,24")
    lines = ["0.avi,A,plain.csv", "gone.avi,B,plain.csv", "1.avi,,plain.csv", "2.avi,C,bad.csv"]
    lines += ["./0.avi,D,plain.csv", "3.avi,E,gone.csv", "0.avi,A,plain.csv"]
    write(manifest, "\n".join(["video,subject,labels", *lines]))
    run = aupt_cli(command, manifest, *([] if command == "inspect" else ["-o", tmp_path / "out"]))
    errors = {line.replace(str(tmp_path), "").replace("\\", "/") for line in run.err.splitlines()}
    assert run.status == 1
    assert errors == {
        "error: /manifest.csv, row 3: /gone.avi: no such file or directory",
        "error: /manifest.csv, row 4: subject must be given",
        "error: /manifest.csv, row 6: 0.avi is listed already in row 2, as subject A",
        "error: /manifest.csv, row 8: 0.avi is listed already in row 2",
        "error: /gone.csv: no such file or directory",
        "error: /bad.csv, row 3: this AU12 event overlaps that of row 2",
        "error: /bad.csv, row 4: the phases are out of order:"
        " start, apex start, apex end, end must rise",
        "error: /bad.csv, row 5: end_frame 24 is past the video's end (frames 0 to 23)",
    }


def test_a_subject_in_two_folds(aupt_cli, tmp_path):
    manifest = TREES["sal"](tmp_path, blank)
    write(manifest, "video,subject,labels,fold\n0.avi,A,plain.csv,1\n1.avi,a,plain.csv,2")
    assert "subject A is in the folds 1 and 2" in aupt_cli("inspect", manifest).err


def test_a_name_too_long_for_the_file_system_fails_its_own_row(aupt_cli, tmp_path):
    manifest = TREES["sal"](tmp_path, blank)
    write(manifest, f"video,subject,labels\n{'x' * 300}.avi,A,plain.csv\n1.avi,B,plain.csv")
    run = aupt_cli("inspect", manifest)
    assert run.err.startswith(f"error: {manifest}, row 2: ")
    assert "1 subject, 1 clip" in run.out


@pytest.mark.parametrize("folder", [False, True], ids=["file", "frames"])
def test_a_copy_of_a_video_is_found_and_its_size_alone_is_no_proof(folder, aupt_cli, tmp_path):
    for name, grey in {"a": 0, "b": 1, "c": 0}.items():
        (tmp_path / name).mkdir()
        for frame, image in enumerate([blank(0)[0], blank(0)[9 + grey]]):
            Image.fromarray(image).save(tmp_path / name / f"{frame}.bmp")
    write(tmp_path / "l.csv", "au,start_frame,end_frame\n12,0,0")
    lines = [f"{name if folder else name + '/1.bmp'},{name.upper()},l.csv" for name in "abc"]
    manifest = write(tmp_path / "m.csv", "\n".join(["video,subject,labels", *lines]))
    copy, original = ("c", "a") if folder else ("1.bmp", "1.bmp")
    assert aupt_cli("inspect", manifest, "data.fps=25").err == (
        f"error: {manifest}, row 4: {copy} is a copy of {original} in row 2, as subject A\n"
    )
