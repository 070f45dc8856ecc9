"""Lists the machine's display controllers without OpenCL, so that one with no driver is found."""

import sys

if sys.platform == "win32":
    from poolclient.system.windows.cards import list_cards
else:
    from poolclient.system.linux.cards import list_cards

__all__ = ["list_cards"]
