"""Opening users' files, with an error that names the file and the cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from aupt.errors import InputError

MAX_BYTES = 200_000_000


@contextmanager
def reading(place: Path | str) -> Iterator[None]:
    """Turn an ``OSError`` within the block into an ``InputError`` that begins with ``place``."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{place}: {str(error.strerror).lower()}") from None


def read_bytes(path: Path) -> bytes:
    """Read a file. Raises ``InputError`` if it cannot be opened or is larger than ``MAX_BYTES``."""
    with reading(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: files larger than {MAX_BYTES // 10**6} MB are not read")
        return path.read_bytes()


def read_xml(path: Path) -> Element:
    """Parse an XML file and return its root. Raises ``InputError`` if it is damaged or unsafe."""
    try:
        return ElementTree.fromstring(read_bytes(path))
    except DefusedXmlException:
        raise InputError(f"{path}: XML that defines entities is not read") from None
    except (ParseError, LookupError) as error:
        raise InputError(f"{path}: not readable as XML ({error})") from None
