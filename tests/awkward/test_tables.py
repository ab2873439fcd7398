"""Tables past the limits, and what mutating good files at random once found."""

from zipfile import ZipFile

import numpy as np
import pytest

from aupt.errors import InputError
from aupt.formats.labels import read_labels
from aupt.formats.manifest import read_manifest

TIMES = np.arange(10) / 25
HUGE = "9" * 400
RELATIONSHIP = (
    '<Relationships><Relationship Id="a" Target="{}" Type="http://schemas.openxmlformats.org'
    '/officeDocument/2006/relationships/{}"/></Relationships>'
)


def write_workbook(path, cells):
    row = "".join(f'<c r="{at}" t="str"><v>{text}</v></c>' for at, text in cells.items())
    with ZipFile(path, "w") as book:
        book.writestr("_rels/.rels", RELATIONSHIP.format("xl/workbook.xml", "officeDocument"))
        book.writestr("xl/_rels/workbook.xml.rels", RELATIONSHIP.format("a.xml", "worksheet"))
        book.writestr("xl/workbook.xml", '<workbook><sheet name="s" r:id="a"/></workbook>')
        book.writestr("xl/a.xml", f"<worksheet><sheetData><row>{row}</row></sheetData></worksheet>")
    return path


def write_ods(path, *rows):
    """A row is its number of repeats, then each cell's text and number of repeats."""

    def cell(text, repeats):
        value = f'office:value-type="string" office:string-value="{text}"' if text else ""
        return f'<table:table-cell {value} table:number-columns-repeated="{repeats}"/>'

    body = "".join(
        f'<table:table-row table:number-rows-repeated="{repeats}">'
        f"{''.join(cell(*own) for own in cells)}</table:table-row>"
        for repeats, *cells in rows
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table")
    )
    with ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        table = f'<table:table table:name="s">{body}</table:table>'
        book.writestr("content.xml", f"<a {spaces}>{table}</a>")
    return path


def test_the_empty_cells_that_pad_an_ods_do_not_count(tmp_path):
    header = (1, ("au", 1), ("start_frame", 1), ("end_frame", 1), ("", 16381))
    path = write_ods(tmp_path / "a.ods", header, (1, ("4", 3)), (1048574, ("", 16384)))
    assert np.flatnonzero(read_labels(path, TIMES).phases("AU4")).tolist() == [4]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([(90_000, ("x", 1000))], "spans 90000 rows and 1000 columns"),
        ([(1048575, ("", 16384)), (1, ("", 9), ("x", 1))], "spans 1048576 rows and 10 columns"),
        ([(1, ("<", 1))], "not a readable table"),
    ],
    ids=["repeats", "stray", "damaged"],
)
def test_an_ods_is_refused_before_it_is_expanded(tmp_path, monkeypatch, rows, words):
    monkeypatch.delattr("aupt.formats.tables.workbook.CalamineWorkbook")
    with pytest.raises(InputError, match=words):
        read_labels(write_ods(tmp_path / "a.ods", *rows), TIMES)


def test_a_stray_cell_far_from_the_table(tmp_path):
    with pytest.raises(InputError, match=r"1048576 rows and 10 columns.*stray"):
        read_labels(write_workbook(tmp_path / "a.xlsx", {"J1048576": "x"}), TIMES)


def test_a_workbook_that_unpacks_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("aupt.formats.tables.workbook.MAX_BYTES", 10**6)
    with pytest.raises(InputError, match="unpacks to more than 1 MB"):
        read_labels(write_workbook(tmp_path / "a.xlsx", {"A1": "x" * 10**6}), TIMES)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", f"au,start_s,end_s\n12,{HUGE}:01,2\n", "row 2: a number is too large"),
        ("a.eaf", f'<a><TIME_SLOT TIME_VALUE="{HUGE}"/></a>', "a number is too large"),
        ("a.eaf", "<a>" * 20_000 + "</a>" * 20_000, "no AU tier"),
    ],
    ids=["minutes", "milliseconds", "nesting"],
)
def test_outlandish_labels(tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=words):
        read_labels(tmp_path / name, TIMES)


@pytest.mark.parametrize(
    ("row", "words"), [("\0.mp4,25", "not UTF-8"), ("a.mp4,0", "row 2: a frame rate must be above")]
)
def test_outlandish_manifests(tmp_path, row, words):
    (tmp_path / "a.csv").write_text(f"video,fps\n{row}\n")
    with pytest.raises(InputError, match=words):
        read_manifest(tmp_path / "a.csv")
