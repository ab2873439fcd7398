"""Writing label files, and showing what was read as one letter a frame."""

from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np
import openpyxl

TIMES = np.arange(12) / 25


def shown(coding, au):
    """``.`` neutral, ``<`` onset, ``=`` apex, ``>`` offset, ``#`` active, ``?`` unknown."""
    return "".join(".<=>#?"[phase] for phase in coding.phases(au))


def graded(coding, au):
    return "".join(".ABCDElmh"[level] for level in coding.levels(au))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")
    return path


def write_xlsx(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    path.parent.mkdir(parents=True, exist_ok=True)
    book.save(path)
    return path


def write_eaf(path, tiers, origin=0):
    """``tiers`` has (start, end, value) in milliseconds, by the tier's name."""
    document = Element("ANNOTATION_DOCUMENT")
    header, order = SubElement(document, "HEADER"), SubElement(document, "TIME_ORDER")
    SubElement(header, "MEDIA_DESCRIPTOR", MIME_TYPE="video/mp4", TIME_ORIGIN=str(origin))
    for name, annotations in tiers.items():
        tier = SubElement(document, "TIER", TIER_ID=name)
        for *times, value in annotations:
            aligned = SubElement(SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION")
            aligned.set("ANNOTATION_ID", f"a{len(order) // 2}")
            for end, time in enumerate(times, 1):
                aligned.set(f"TIME_SLOT_REF{end}", slot := f"ts{len(order)}")
                SubElement(order, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(time))
            SubElement(aligned, "ANNOTATION_VALUE").text = value
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree(document).write(path, encoding="utf-8")
    return path
