"""A table names a video as it was typed, which need not be how the file system stores it."""

from aupt.formats.intervals import read_intervals


def test_an_accent_matches_however_it_is_encoded(tmp_path):
    stored = "Zoe\N{COMBINING DIAERESIS}"
    (path := tmp_path / "intervals.csv").write_text(
        "video,start_s,end_s,condition\nZo\xeb.mp4,0,2,rest", "utf-8"
    )
    assert read_intervals(path, {stored: f"{stored}.mp4"}) == {stored: {"rest": [(0, 2)]}}
