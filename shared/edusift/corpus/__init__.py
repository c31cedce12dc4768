"""Score, filter and report on files, on every core and with no broker."""
