"""What the page edits, and how one edit is applied to whatever the files hold by then."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from aupt.errors import InputError
from aupt.facs import Level

Kind = Literal["event", "unknown"]
Frame = Annotated[int, Field(ge=0)]
Span = tuple[Frame, Frame]
"""A first and a last frame."""
Lane = tuple[int, str]
"""A face and one of its AUs."""


class ConflictError(InputError):
    """A change does not fit the files, as they were edited elsewhere in the meantime."""


class Annotation(BaseModel):
    """An event or an unknown stretch: one row of ``NAME.events.csv``."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Kind
    start: Frame
    end: Frame
    apex: Span | None = None
    level: Level = Level.UNGRADED
    notes: tuple[tuple[str, str], ...] = ()
    """The heading and the text of each cell in the user's own columns."""

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if (moments := [self.start, *(self.apex or ()), self.end]) != sorted(moments):
            raise ValueError("start, apex start, apex end and end must rise")
        return self

    def overlaps(self, other: "Annotation") -> bool:
        """Whether the two are of one kind and share a frame."""
        return self.kind == other.kind and self.start <= other.end and other.start <= self.end


class Change(BaseModel):
    """One edit of one lane. It names what it replaces, so edits of other events merge with it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    prediction: str
    """Names the ``frames.csv`` that the page showed."""
    face: int
    au: str
    remove: tuple[Annotation, ...] = ()
    add: tuple[Annotation, ...] = ()
    unmark: tuple[Span, ...] = ()
    mark: tuple[Span, ...] = ()
    """The stretches that are now reviewed."""

    @property
    def last_frame(self) -> int:
        """The latest frame that it touches."""
        return max([0, *(a.end for a in self.add), *map(max, (*self.mark, *self.unmark))])

    def applied_to(self, annotations: Sequence[Annotation]) -> list[Annotation]:
        """Return a lane's annotations after the change. Applying it twice does no more than once.

        Raises:
            ConflictError: If what it replaces is gone, or something else lies where it adds.
        """
        present = set(annotations)
        others = present.difference(self.remove, self.add)
        if not present.issuperset(self.remove):
            # The page sends a change again if the answer was lost.
            was_moved = any(old.overlaps(other) for old in self.remove for other in others)
            if was_moved or not present.issuperset(self.add):
                raise ConflictError("this event was changed in another tab or program")
        result = in_order(others.union(self.add))
        if any(a.overlaps(b) for a, b in pairwise(a for a in result if a.kind == "event")):
            raise ConflictError("it overlaps an event from another tab or program")
        return result


def in_order(annotations: Iterable[Annotation]) -> list[Annotation]:
    """Sort annotations by their frames."""
    return sorted(annotations, key=lambda a: (a.start, a.end, a.kind))
