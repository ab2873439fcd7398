"""The errors that aupt reports to its users, a line for each cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Files cannot be used. Each argument is one problem that names its file and the cause."""

    def __str__(self) -> str:
        return "\n".join(self.args)


class UsageError(ValueError):
    """An option or setting is wrong. The message says what would be right."""


class Problems(list[str]):
    """Gathers the problems of many rows or files, so that one run shows them all."""

    @contextmanager
    def at(self, place: object) -> Iterator[None]:
        """Note a ``ValueError`` as a problem at ``place``, and carry on after the block.

        A ``UsageError`` passes, as it is no fault of the place.
        """
        try:
            yield
        except UsageError:
            raise
        except InputError as error:
            self.extend(error.args)
        except ValueError as error:
            self.append(f"{place}: {error}")
        except OverflowError:
            self.append(f"{place}: a number is too large")

    def raise_any(self) -> None:
        if self:
            raise InputError(*self)
