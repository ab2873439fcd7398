import pytest

from aupt.errors import InputError, Problems
from aupt.formats.inputs import find_clips
from aupt.formats.manifest import read_manifest
from tests.formats.labelling import TIMES, shown, write


@pytest.fixture
def read(tmp_path):
    def read(text, labels=""):
        write(tmp_path / "l.csv", labels)
        return read_manifest(write(tmp_path / "m.csv", text), labelled=True)

    return read


def smiles(clips):
    return [shown(clip.labels(TIMES[:4]), "AU12") for clip in clips]


def test_a_manifest_as_a_spreadsheet_saves_it(read, tmp_path):
    header = "\ufeffStudy 1;;;\r\n;;;\r\n Video ;SUBJECT;Labels;Age group;neutral\r\n"
    first, second = read(header + "day 1\\José.mp4;007;l.csv;old;0,5-1\r\n\r\nb.mp4;7;l.csv")
    assert (first.name, first.video.path) == ("day 1/José", tmp_path / "day 1" / "José.mp4")
    assert (first.subject, second.subject, first.neutral) == ("007", "7", (0.5, 1))
    assert first.extra == {"SUBJECT": "007", "Age group": "old"}


def test_letter_case_makes_no_second_subject_or_fold(read):
    clips = read("video,subject,labels,fold\na.mp4,É1,l.csv,Test\nb.mp4,e\u03011,l.csv,test")
    assert {(clip.subject, clip.fold) for clip in clips} == {("É1", "Test")}


def test_only_the_coded_aus_and_seconds_are_known(read):
    (clip,) = read(
        "video,subject,labels,aus,coded_start_s,coded_end_s\na.mp4,1,l.csv,au 12 4,0.08,0.2",
        "au,start_frame,end_frame\n12,0,3\n6,0,3",
    )
    found = [shown(clip.labels(TIMES), au) for au in ("AU12", "AU4", "AU6")]
    assert found == ["??##..??????", "??....??????", "????????????"]


def test_every_faulty_row_is_named(read):
    rows = ["a.mp4,,l.csv", "b.mp4,1,l.csv,top", "c.mp4,1,l.csv,,0", "d.mp4,1,l.csv,,,smile"]
    with pytest.raises(InputError) as error:
        read("\n".join(["video,subject,labels,face,fps,aus", *rows]))
    causes = ["2: subject must", "3: face is", "4: a frame rate", "5: 'smile'"]
    for problem, cause in zip(error.value.args, causes, strict=True):
        assert f"m.csv, row {cause}" in problem


def test_one_sheet_for_a_study(read):
    manifest = "video,subject,labels\nv/a.mp4,1,l.csv\nv/b.mp4,2,l.csv\nv/c.mp4,3,l.csv"
    sheet = "video,au,start_frame,end_frame\nv/a,12,0,0\nB.MP4,12,1,1\n"
    assert smiles(read(manifest, sheet)) == ["#...", ".#..", "...."]
    with pytest.raises(InputError, match="no row is for the video 'v/c', though some are for 'cc'"):
        smiles(read(manifest, sheet + "cc,12,2,2"))
    assert smiles(read(manifest, sheet + "cc,12,2,2\nc"))[2] == "...."
    with pytest.raises(InputError, match="several videos fit 'b'"):
        smiles(read(manifest + "\nw/b.mp4,4,l.csv", sheet))


@pytest.mark.parametrize(
    ("sheet", "expected"),
    [
        ("face,au,start_frame,end_frame\n0,12,0,0\n1,12,1,1", ["#...", ".#.."]),
        ("face,au,start_frame,end_frame\n0,12,0,0", ["#...", "...."]),
        ("face,au,start_frame,end_frame\nRight,12,1,1", ["....", ".#.."]),
        (
            "video,face,au,start_frame,end_frame\na-left,0,12,0,0\na-right,0,12,1,1",
            ["#...", ".#.."],
        ),
    ],
)
def test_two_people_in_one_video(read, sheet, expected):
    manifest = "video,subject,labels,face\na.mp4,1,l.csv,left\na.mp4,2,l.csv,right"
    assert smiles(read(manifest, sheet)) == expected


def test_the_events_predicted_for_the_right_side_are_its_labels(read):
    sheet = "face,au,start_frame,end_frame\n0,12,0,0"
    assert smiles(read("video,subject,labels,face\na.mp4,1,l.csv,right", sheet)) == ["#..."]


def test_inputs_are_taken_once_and_never_share_a_name(tmp_path):
    paths = [write(tmp_path / name, "") for name in ("x/a.mp4", "x/a.avi", "y/A.mp4", "x/z/a.mp4")]
    manifest, problems = write(tmp_path / "y" / "m.csv", "video\n../x/a.mp4\nA.mp4"), Problems()
    clips = find_clips([tmp_path / "x", manifest, tmp_path / "no.csv"], None, problems)
    assert sorted(clip.video.path.resolve() for clip in clips) == sorted(paths)
    assert len({clip.name.casefold() for clip in clips}) == 4
    assert problems == [f"{tmp_path / 'no.csv'}: no such file or directory"]


def test_a_manifests_row_prevails_over_a_bare_path_and_a_second_row_is_a_problem(tmp_path):
    video, problems = write(tmp_path / "a.mp4", ""), Problems()
    write(tmp_path / "results" / "a.overlay.mp4", "")
    manifest = write(tmp_path / "m.csv", "video,subject\na.mp4,1\na.mp4,2")
    (clip,) = find_clips([tmp_path, manifest, video], None, problems)
    assert clip.subject == "1"
    assert problems == [f"{manifest}, row 3: a.mp4 is listed already in {manifest}, row 2"]


def test_na_is_an_empty_cell(read, tmp_path):
    header = "video,subject,labels,face,neutral,fps,fold,aus,region"
    text = f"{header}\na.mp4{',NA' * 8}\nb.mp4{',NaN' * 8}"
    clips = read_manifest(write(tmp_path / "r.csv", text))
    for clip in clips:
        assert {clip.subject, clip.labels, clip.face, clip.neutral, clip.fps, clip.fold} == {None}
    assert clips[0].extra == {"subject": "", "fold": "", "region": "NA"}
    with pytest.raises(InputError, match="row 2: subject must be given; NA counts as empty"):
        read("video,subject,labels\na.mp4,NA,l.csv")
