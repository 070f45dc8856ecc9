"""How the operating system treats a GPU's memory."""

import sys

if sys.platform == "win32":
    RESERVED_PERCENT = 15
    """This much of a card is left free. Windows silently pages out what exceeds its budget."""
    WHY_REFUSED = (
        "other programs hold too much of it, or Windows's page file is too small (make that as "
        "large as the memory of all cards together)"
    )
    """The likely causes when a driver refuses memory that the card does have."""
else:
    RESERVED_PERCENT = 5
    WHY_REFUSED = "other programs hold too much of it"
