"""The live view's half for Windows, in a console of its own."""

import json
import subprocess
import sys

TYPE_AND_READ = """
import ctypes, json, msvcrt, pathlib, struct
from poolclient.system.console import Keyboard, prepare_console, screen_size

KEY_EVENT, ENHANCED_KEY = 1, 0x100
prepare_console()
console, written = ctypes.c_void_p(msvcrt.get_osfhandle(0)), ctypes.c_ulong()
keyboard = Keyboard()
nothing = keyboard.read()
# These are P, the Down key, whose code is a capital P, and F2, by virtual key and scan code.
for key, scan, character, state in [(80, 25, 112, 0), (40, 80, 0, ENHANCED_KEY), (113, 60, 0, 0)]:
    event = struct.pack("HxxiHHHHI", KEY_EVENT, True, 1, key, scan, character, state)
    ctypes.windll.kernel32.WriteConsoleInputW(console, event, 1, ctypes.byref(written))
pathlib.Path("found").write_text(json.dumps([screen_size(), nothing, keyboard.read()]))
"""


def test_a_console_gives_its_size_and_its_keys(tmp_path):
    command = sys.executable, "-c", TYPE_AND_READ
    subprocess.run(command, cwd=tmp_path, creationflags=subprocess.CREATE_NO_WINDOW, check=True)
    size, nothing, typed = json.loads((tmp_path / "found").read_text())
    assert min(size) > 0
    assert (nothing, typed) == ("", "p\x1b[B")
