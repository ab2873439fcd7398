"""Results made by hand, and ways to correct them as a coder would."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd

from aupt.facs import Estimate, Event
from aupt.formats.results.tables import write_csv
from aupt.report.result import FaceResult, Result

SMILES = (
    Event(0, 9, (0, 4)),
    Event(20, 39, (25, 34)),
    Event(50, 63, (52, 55)),
    Event(130, 139, (136, 139)),
)
"""At 10 frames a second. The first is cut by the clip's start, the last by a gap."""
PEAKS = (0.9, 0.5, 0.8, 0.2)


def write_result(stem, time_s, faces):
    """``faces`` has the estimates of each, by AU."""
    placement = np.zeros((len(time_s), 6))
    results = {
        number: FaceResult(next(iter(own.values())).observed, placement, own)
        for number, own in enumerate(faces)
    }
    result = Result.of(stem.name, time_s, results)
    stem.parent.mkdir(parents=True, exist_ok=True)
    write_csv(result.frames, stem.with_name(f"{stem.name}.frames.csv"))
    write_csv(result.events, stem.with_name(f"{stem.name}.events.csv"))
    return result


def write_paper_case(stem):
    """20 s, of which seconds 14 to 19 are not tracked, with four smiles and no blink."""
    score, intensity = np.full(200, 0.1), np.full(200, 0.05)
    for event, peak in zip(SMILES, PEAKS, strict=True):
        score[event.frames], intensity[list(event.apex)] = 0.9, (peak / 2, peak)
    intensity[[103, 104]] = 0.25, 0.3
    score[140:190] = intensity[140:190] = np.nan
    face = {"AU12": Estimate(score, SMILES, intensity), "AU45": Estimate(score / 9, (), intensity)}
    return write_result(stem, np.arange(200) / 10, [face])


def edit_elan(path, tier, remove=None, add=()):
    """Takes out the annotations within ``remove`` and adds (start, end, value), all in ms."""
    tree = ElementTree.parse(path)
    slots, element = tree.find("TIME_ORDER"), tree.find(f"TIER[@TIER_ID='{tier}']")
    times = {slot.get("TIME_SLOT_ID"): int(slot.get("TIME_VALUE")) for slot in slots}
    for annotation in list(element):
        if remove and remove[0] <= times[annotation[0].get("TIME_SLOT_REF1")] < remove[1]:
            element.remove(annotation)
    for start, end, value in add:
        for ms in (start, end):
            ElementTree.SubElement(slots, "TIME_SLOT", TIME_SLOT_ID=f"n{ms}", TIME_VALUE=str(ms))
        aligned = ElementTree.SubElement(
            ElementTree.SubElement(element, "ANNOTATION"),
            "ALIGNABLE_ANNOTATION",
            ANNOTATION_ID=f"new{start}",
            TIME_SLOT_REF1=f"n{start}",
            TIME_SLOT_REF2=f"n{end}",
        )
        ElementTree.SubElement(aligned, "ANNOTATION_VALUE").text = value
    tree.write(path)


def drop_event(path, au, index=0):
    events = pd.read_csv(path)
    events.drop(events.index[events["au"] == au][index]).to_csv(path, index=False)


def summary_of(folder, *keys):
    return pd.read_csv(folder / "summary.csv").set_index(list(keys or ["au"]))
