"""The functions that ``import aupt`` offers. Each command is a thin call of one of them."""
