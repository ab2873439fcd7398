"""Miniature databases with invented content, laid out as the real ones are.

In every clip a person smiles once, with the phases of ``SMILE``. ``TREES[name](folder)`` builds
the tree for ``data=name`` from rendered faces, and returns what to give as DATA. All trees share
the same few files, so the cache tracks each once.
"""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from aupt.video import open_video
from tests.corpus import CORPUS
from tests.formats.labelling import write, write_eaf, write_xlsx
from tests.media import greys, write_image, write_video

SMILE = "....<<<<======>>>>......"
LENGTH = len(SMILE)
PEOPLE = ("AIAN_F_2", "Black_F_3", "Hispanic_M_1", "MENA_M_1")
_TO_APEX = [0] * 12 + list(range(12))


@cache
def rendered(person):
    """The person's first smile in the miniature corpus, retimed to ``SMILE``."""
    name = f"{PEOPLE[person]}-1"
    start, first, last, end = pd.read_csv(CORPUS / "labels" / f"{name}.csv").iloc[0, 1:5]
    moments = [start - 4, start, first, last, end, end + 6]
    frames = np.interp(range(LENGTH), [0, 4, 8, 13, 17, 23], moments).round().astype(int)
    images = [frame.image for frame in open_video(CORPUS / "videos" / f"{name}.mp4")]
    return [images[frame] for frame in frames]


def blank(person):
    return [image + person for image in greys(LENGTH, 16, 16)]


@cache
def _encoded(footage, person, suffix):
    with TemporaryDirectory() as folder:
        path = Path(folder, "a" + suffix)
        if suffix == ".avi":
            return write_video(path, footage(person)).read_bytes()
        return [write_image(path, image).read_bytes() for image in footage(person)]


def _video(path, footage, person):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(_encoded(footage, person, ".avi"))


def _images(folder, pattern, first, footage, person, frames=range(LENGTH)):
    folder.mkdir(parents=True)
    images = _encoded(footage, person, Path(pattern).suffix)
    for number, frame in enumerate(frames, first):
        (folder / pattern.format(number)).write_bytes(images[frame])


def _intensity(frame):
    return {".": 0, "<": 1, "=": 3, ">": 2}[SMILE[frame]]


def _floats(*rows):
    return "".join("".join(f"   {value:.7e}" for value in row) + "\n" for row in rows)


def mmi(root, footage=rendered):
    markers = [(0, 1), (2, 9), (1, 5), (3, 15), (0, 19)]
    marked = "".join(f'<Marker Type="{kind}" Frame="{frame}"/>' for kind, frame in markers)
    for person in range(5):
        folder, stem = root / "Sessions" / str(90 + person), f"S00{person + 1}-012"
        _video(folder / f"{stem}.avi", footage, person % 4)
        write(folder / "session.xml", f'<session><track view="{person // 4}"/></session>')
        write(folder / f"{stem}.xml", '<a><ActionUnit Number="12"/><ActionUnit Number="6"/></a>')
        units = "".join(f'<ActionUnit Number="{au}">{marked}</ActionUnit>' for au in (12, "46L"))
        write(folder / f"{stem}-oao_aucs.xml", f"<a>{units}</a>")
    write(root / "Sessions" / "99" / "S009-001.xml", "<a/>")
    return root


def ck(root, footage=rendered):
    for person in range(4):
        for session, level in enumerate([None, 0, 1, 2, 3, 4, 5], 1):
            name = f"S00{person + 1}/00{session}"
            stem, frames = name.replace("/", "_"), range(LENGTH) if level is None else _TO_APEX
            folder = root / "cohn-kanade-images" / name
            _images(folder, stem + "_{:08d}.png", 1, footage, person, frames)
            codes = [(4, 2)] if level is None else [(au, level) for au in (1, 2, 12, 25)]
            write(root / "FACS" / name / f"{stem}_{LENGTH:08d}_facs.txt", _floats(*codes))
    write(root / "cohn-kanade-images" / "S001" / ".DS_Store", "")
    return root


def unbc(root, footage=rendered):
    for person in range(4):
        stem = f"zz90{person}t1aaaff"
        name = f"90{person}-zz90{person}/{stem}"
        _images(root / "Images" / name, stem + "{:03d}.png", 1, footage, person)
        for frame in range(LENGTH - 1):
            rows = [(12, _intensity(frame), 0, 0)] * (SMILE[frame] != ".")
            rows += {1: [(43, 0, 0, 0)], 2: [(0, 0, 0, 0), (50, 0, 0, 0)]}.get(frame, [])
            path = root / "Frame_Labels" / "FACS" / name / f"{stem}{frame + 1:03d}_facs.txt"
            write(path, _floats(*rows))
    return root


def sal(root, footage=rendered):
    header = "au,start_frame,apex_start_frame,apex_end_frame,end_frame\n"
    write(root / "phased.csv", header + "12,4,8,13,17")
    write(root / "plain.csv", header + "12,4,,,17")
    rows = [f"{n}.avi,P{n},{'phased' if n < 3 else 'plain'}.csv\n" for n in range(4)]
    for person in range(4):
        _video(root / f"{person}.avi", footage, person)
    return write(root / "manifest.csv", "video,subject,labels\n" + "".join(rows))


def semaine(root, footage=rendered):
    for person, name in enumerate(["rec1", "rec12", "rec9", "rec13"]):
        folder = root / "SEMAINE-Sessions" / name
        _video(video := folder / "2009.02.03.10.11.12_User Frontal_C_Poppy.avi", footage, person)
        video.write_bytes(video.read_bytes() + b"JUNK" + bytes(4))  # No copy of SAL's video.
        write(folder / "2009.02.03.10.11.12_Operator Frontal_C_Poppy.avi", "")
        write(folder.with_suffix(".txt"), "3 22\n")
        tiers = {"Speech": [(0, 90, "")], "AU12": [(110, 370, "0")], "AU2": []}
        write_eaf(folder / "coded.eaf", tiers | {"AU12 Intensity": [(0, 480, "C")]})
    return root


def gemep_fera(root, footage=rendered):
    rows = np.zeros((LENGTH, 50), int)
    rows[4:18, [5, 11]], rows[20:22, -1] = 1, 1
    for person, number in enumerate([18, 19, 41, 87]):
        folder = root / "au_training" / f"train_{number:03d}"
        _video(folder / f"{folder.name}.avi", footage, person)
        np.savetxt(folder / f"{folder.name}-au.dat", rows, "%d")
    return root


def disfa(root, footage=rendered):
    for person, name in enumerate(["SN001", "SN002", "SN006", "SN003"]):
        _video(root / "Videos_LeftCamera" / f"LeftVideo{name}_comp.avi", footage, person)
        _video(root / "Video_RightCamera" / f"RightVideo{name}_Comp.avi", footage, person)
        for au in (4, 12):
            rows = [f"{n + 1},{_intensity(n) * (au == 12)}\r\n" for n in range(LENGTH)]
            rows += [f"{LENGTH + 1},0\r\n"] * (person == 3)
            write(root / "ActionUnit_Labels" / name / f"{name}_au{au}.txt", "".join(rows))
    return root


def bp4d(root, footage=rendered):
    rows = np.full((1 + 20, 100), 9)
    rows[0], rows[1:, 0], rows[1:, 4] = range(100), range(2, 22), 0
    rows[1:, 12] = [9 if n == 20 else SMILE[n] != "." for n in range(2, 22)]
    levels = "".join(f"{n},{9 if n == 4 else _intensity(n)}\n" for n in range(2, 22))
    for person, name in enumerate(["F001", "M001", "F003", "F004"]):
        pattern = "{:04d}.jpg" if person % 2 else "{:03d}.jpg"
        _images(root / "Sequences_2D+3D" / name / "T1", pattern, 0, footage, person)
        table = "\n".join(",".join(map(str, row)) for row in rows)
        write(root / "AUCoding" / "AU_OCC" / f"{name}_T1.csv", table)
        write(root / "AUCoding" / "AU_INT" / "AU12" / f"{name}_T1_AU12.csv", levels)
    return root


def casme2(root, footage=rendered):
    rows = [["Subject", "Filename", None, "OnsetFrame", "ApexFrame", "OffsetFrame", None]]
    rows[0] += ["Action Units", "Estimated Emotion"]
    for person, (apex, score) in enumerate([(100, "4+L12"), ("/", 12), (100, "?"), (100, 4)]):
        folder = root / "CASME2_RAW_selected" / f"sub0{person + 1}" / "EP01_01f"
        _images(folder, "img{}.jpg", 90, footage, person)
        rows.append([person + 1, "EP01_01f", None, 94, apex, 107, None, score, "others"])
    write_xlsx(root / "CASME2-coding-20140508.xlsx", rows)
    return root


def samm(root, footage=rendered):
    rows = [["The SAMM dataset"]] * 13
    rows += [["Subject", "Filename", "Onset Frame", "Apex Frame", "Offset Frame", "Action Units"]]
    scores = [(3410, "R12B+4"), (3500, "12"), (3410, "4+12A or 14"), (3410, "4")]
    for person, (apex, score) in enumerate(scores):
        name = f"00{person + 6}"
        _images(root / "SAMM" / name / f"{name}_1_2", name + "_{:05d}.jpg", 3400, footage, person)
        rows.append([person + 6, f"{name}_1_2", 3404, apex, 3417, score])
    write_xlsx(root / "SAMM_Micro_FACS_Codes_v2.xlsx", rows)
    return root


TREES = {
    build.__name__: build
    for build in (mmi, ck, unbc, sal, semaine, gemep_fera, disfa, bp4d, casme2, samm)
}
