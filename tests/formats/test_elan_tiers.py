"""What the names of ELAN's tiers mean, and how dependent tiers refine their parents."""

import pytest

from aupt.errors import InputError
from aupt.formats.labels import read_labels
from tests.formats.labelling import TIMES, graded, shown, write, write_eaf

EVENT = [(40, 120, "")]


def aligned(first, last, value="", name=""):
    """The slot ``t80`` is at 80 ms, and ``x`` and ``y`` are unaligned."""
    return (
        f'<ALIGNABLE_ANNOTATION ANNOTATION_ID="{name}" TIME_SLOT_REF1="{first}"'
        f' TIME_SLOT_REF2="{last}"><ANNOTATION_VALUE>{value}</ANNOTATION_VALUE>'
        "</ALIGNABLE_ANNOTATION>"
    )


def reference(parent, value, name="", previous=None):
    link = f' PREVIOUS_ANNOTATION="{previous}"' if previous else ""
    return (
        f'<REF_ANNOTATION ANNOTATION_ID="{name}" ANNOTATION_REF="{parent}"{link}>'
        f"<ANNOTATION_VALUE>{value}</ANNOTATION_VALUE></REF_ANNOTATION>"
    )


def tier(name, parent, *annotations):
    body = "".join(f"<ANNOTATION>{annotation}</ANNOTATION>" for annotation in annotations)
    link = f' PARENT_REF="{parent}"' if parent else ""
    return f'<TIER TIER_ID="{name}"{link}>{body}</TIER>'


@pytest.fixture
def below_a_smile(tmp_path):
    """The phases and levels of an AU12 in frames 1 to 9, with these tiers listed before it."""

    def read(*tiers, value=""):
        slots = [f'<TIME_SLOT TIME_SLOT_ID="t{ms}" TIME_VALUE="{ms}"/>' for ms in range(0, 480, 40)]
        slots += [f'<TIME_SLOT TIME_SLOT_ID="{name}"/>' for name in "xy"]
        smile = tier("AU12", None, aligned("t40", "t400", value, "smile"))
        text = f"<A><TIME_ORDER>{''.join(slots)}</TIME_ORDER>{''.join(tiers)}{smile}</A>"
        coding = read_labels(write(tmp_path / "a.eaf", text), TIMES)
        return shown(coding, "AU12"), graded(coding, "AU12")

    return read


@pytest.mark.parametrize("name", ["AU12 phase", "Phases", "AU12 temporal segments", "timing"])
@pytest.mark.parametrize(
    ("inner", "expected"),
    [
        (("t80", "t320"), ".<======>>.."),
        (("x", "y"), ".<<<===>>>.."),
        (("t120", "y"), ".<<===>>>>.."),
    ],
)
def test_a_time_subdivision_gives_the_phases(below_a_smile, name, inner, expected):
    slots = ["t40", *inner, "t400"]
    parts = map(aligned, slots, slots[1:], ["onset", "apex", "offset"])
    assert below_a_smile(tier(name, "AU12", *parts), value="C") == (expected, ".CCCCCCCCC..")


def test_a_symbolic_subdivision_with_an_association_below_it(below_a_smile):
    parts = [("offset", "c", "b"), ("onset", "a"), ("apex", "b", "a")]
    phases = tier("phase", "AU12", *(reference("smile", *part) for part in parts))
    levels = tier("intensity", "phase", reference("b", "D"))
    assert below_a_smile(levels, phases) == (".<<<===>>>..", "....DDD.....")


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([("t120", "t240", "apex")], ".<<===>>>>.."),
        ([("t40", "t120", "onset"), ("t320", "t400", "offset")], ".<<=====>>.."),
        ([("t80", "t120", "apex"), ("t200", "t240", "apex")], ".<====>>>>.."),
        ([("t120", "t240", "")], ".#########.."),
        ([], ".#########.."),
    ],
)
def test_phases_included_in_an_event_leave_it_one_event(below_a_smile, parts, expected):
    included = tier("AU12 phase", "AU12", *(aligned(*part) for part in parts))
    assert below_a_smile(included)[0] == expected


def test_an_unknown_event_stays_unknown_and_other_dependent_tiers_are_no_levels(below_a_smile):
    phases = tier("phase", "AU12", aligned("t120", "t240", "apex"))
    assert below_a_smile(phases, value="unknown")[0] == ".?????????.."
    assert below_a_smile(tier("confidence", "AU12", reference("smile", "3")))[1] == "." * 12


@pytest.mark.parametrize(
    ("name", "au"),
    [
        ("AU25 Lip Part", "AU25"),
        ("AU04_c", "AU4"),
        ("Eye closure (AU 43)", "AU43"),
        ("12 - lip corner puller", "AU12"),
        ("Action Unit 6", "AU6"),
        ("AU12 left", "AU12L"),
        ("AU12_R", "AU12R"),
        ("AU51 Head turn left", "AU51"),
    ],
)
def test_names_that_mean_an_au(tmp_path, name, au):
    tiers = {name: EVENT, "1 speaker": EVENT, "dyad 2": EVENT, "AU9 comments": EVENT}
    if name[0].isdecimal():
        del tiers["1 speaker"]
    coding = read_labels(write_eaf(tmp_path / "a.eaf", tiers), TIMES)
    assert (coding.aus, shown(coding, au)) == ({au}, ".##.........")


@pytest.mark.parametrize(
    "name", ["AU12 coder B", "mother_AU12", "AU1+2", "AU120", "AU1 outer brow raiser", "12 smile"]
)
def test_a_tier_that_looks_like_an_au_is_named_if_it_is_not_read(tmp_path, name):
    with pytest.raises(InputError, match="cannot tell") as error:
        read_labels(write_eaf(tmp_path / "a.eaf", {"4": EVENT, name: EVENT}), TIMES)
    assert repr(name) in str(error.value)


def test_openfaces_intensity_is_not_taken_for_the_right_side(tmp_path):
    with pytest.raises(InputError, match="'AU12_r'"):
        read_labels(write_eaf(tmp_path / "a.eaf", {"AU12_c": EVENT, "AU12_r": EVENT}), TIMES)
