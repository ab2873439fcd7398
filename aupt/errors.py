"""The errors that aupt reports to its users in one line."""


class InputError(ValueError):
    """A file cannot be used. The message names it and the cause."""


class UsageError(ValueError):
    """An option or setting is wrong. The message says what would be right."""
