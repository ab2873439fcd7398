"""Commands."""

COMMANDS: tuple = ()
