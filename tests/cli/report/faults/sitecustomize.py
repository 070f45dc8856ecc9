"""Breaks two kernels in any Python that has this on its path, as a faulty driver would."""

import os
from pathlib import Path

read_text = Path.read_text


def read_with_faults(path, *arguments, **how):
    if path.name == "scrypt.cl":
        os.write(2, f"LLVM ERROR: cannot select, in {Path.home() / 'last words'}\n".encode())
        os._exit(134)
    text = read_text(path, *arguments, **how)
    return "#error a planted fault\n" if path.name == "whirlpoolx.cl" else text


Path.read_text = read_with_faults
