"""Writing events as an ELAN document (EAF 3.0), with a tier for each AU and face."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from aupt.facs import Phase, Segment, Times, frame_edges
from aupt.formats.labels.elan_media import link_video
from aupt.formats.results.tables import level_name

_TYPE = "phase"
_HEAD = {
    "AUTHOR": "aupt",
    # The schema demands a date. A fixed one keeps equal results equal.
    "DATE": "2000-01-01T00:00:00Z",
    "FORMAT": "3.0",
    "VERSION": "3.0",
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}


def write_elan(
    path: Path,
    tiers: Mapping[str, Sequence[Segment]],
    time_s: Times,
    video: Path | None,
    properties: Mapping[str, str],
) -> None:
    """Write an ``.eaf`` file with an annotation for each segment.

    Args:
        path: The file to write.
        tiers: The segments of each tier, by the tier's name.
        time_s: The times of the video's frames.
        video: The video file to link, if there is one.
        properties: Text for the header, by name. ELAN keeps it when it saves the document.
    """
    edges_ms = (1000 * frame_edges(time_s)).round().astype(int)
    spans = [(s.start, s.end + 1) for segments in tiers.values() for s in segments]
    # Each annotation has two slots of its own, listed by time.
    frames = [frame for span in spans for frame in span]
    order = sorted(range(len(frames)), key=frames.__getitem__)
    slots = {index: f"ts{number}" for number, index in enumerate(order, 1)}

    document = Element("ANNOTATION_DOCUMENT", _HEAD)
    header = SubElement(document, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if video:
        link_video(header, video, path.parent)
    for name, value in {"lastUsedAnnotationId": str(len(spans)), **properties}.items():
        SubElement(header, "PROPERTY", NAME=name).text = value
    times = SubElement(document, "TIME_ORDER")
    for index, slot in slots.items():
        SubElement(times, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(edges_ms[frames[index]]))
    count = 0
    for name, segments in tiers.items():
        tier = SubElement(document, "TIER", LINGUISTIC_TYPE_REF=_TYPE, TIER_ID=name)
        for segment in segments:
            annotation = SubElement(
                SubElement(tier, "ANNOTATION"),
                "ALIGNABLE_ANNOTATION",
                ANNOTATION_ID=f"a{count + 1}",
                TIME_SLOT_REF1=slots[2 * count],
                TIME_SLOT_REF2=slots[2 * count + 1],
            )
            SubElement(annotation, "ANNOTATION_VALUE").text = _value(segment)
            count += 1
    SubElement(document, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=_TYPE, TIME_ALIGNABLE="true")
    indent(document)
    with path.open("wb") as file:
        ElementTree(document).write(file, "UTF-8", xml_declaration=True)


def _value(segment: Segment) -> str:
    phase = None if segment.phase == Phase.ACTIVE else segment.phase.name.lower()
    return " ".join(filter(None, (phase, level_name(segment.level))))
