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
    """A file that cannot be opened is one input that failed, not the end of the job."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{place}: {str(error.strerror).lower()}") from None


def read_bytes(path: Path) -> bytes:
    with reading(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: files larger than {MAX_BYTES // 10**6} MB are not read")
        return path.read_bytes()


def read_xml(path: Path) -> Element:
    try:
        return ElementTree.fromstring(read_bytes(path))
    except DefusedXmlException:
        raise InputError(f"{path}: XML that defines entities is not read") from None
    except (ParseError, LookupError) as error:
        raise InputError(f"{path}: not readable as XML ({error})") from None
