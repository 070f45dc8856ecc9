"""Every call that is particular to the operating system.

The packages `linux` and `windows` have the same modules, with the same functions. One of them is
chosen here, and the rest of the program reaches it through this package's other modules.
"""

import sys

if sys.platform == "win32":
    from poolclient.system import windows as native
else:
    from poolclient.system import linux as native

__all__ = ["SYSTEM_NAME", "native"]

SYSTEM_NAME = native.NAME
