"""Turns the characters that a terminal sends into the names of keys."""

import re

PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"
NAMES = {
    "\x1b[A": "up",
    "\x1bOA": "up",
    "\x1b[B": "down",
    "\x1bOB": "down",
    "\x1b[5~": "page up",
    "\x1b[6~": "page down",
    "\x1b[F": "end",
    "\x1bOF": "end",
    "\x1b[4~": "end",
    "\x0c": "redraw",
}
KEY = re.compile(r"\x1b\[\[?[0-?]*[ -/]*[@-~]|\x1bO[@-~]|\x1b[^\x1b]|.", re.DOTALL)
"""An escape sequence counts as one key, so that the Q that ends F2's sequence does not quit."""
UNFINISHED = re.compile(r"\x1b(\[\[?[0-?]{0,16}|O)?\Z")


class KeyDecoder:
    """Letters are given in lower case. Pasted text is ignored, so that it gives no commands."""

    def __init__(self) -> None:
        self._unfinished, self._is_pasting = "", False

    def decode(self, typed: str) -> list[str]:
        """Return the keys in what has been typed since the last call.

        The start of an escape sequence is kept for the next call. If that call has nothing to add,
        it was the Escape key.
        """
        if not typed and not self._is_pasting:
            self._unfinished = ""
        text = self._unfinished + typed
        unfinished = UNFINISHED.search(text)
        self._unfinished = unfinished[0] if unfinished else ""
        keys = []
        for key in KEY.findall(text.removesuffix(self._unfinished)):
            if key in (PASTE_START, PASTE_END):
                self._is_pasting = key == PASTE_START
            elif not self._is_pasting and (key in NAMES or key.isalnum()):
                keys.append(NAMES.get(key) or key.lower())
        return keys
