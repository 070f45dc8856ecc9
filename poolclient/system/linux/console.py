"""Prepares the standard streams for our text and colours."""


def prepare_console() -> None:
    """Do nothing, because the locale names the encoding, and terminals show colours unasked."""
