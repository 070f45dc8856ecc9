"""Creates a file that only the present user can open. The names are those of the Windows SDK."""

import contextlib
import ctypes
import sys
from collections.abc import Iterator
from ctypes.wintypes import DWORD, HANDLE, LPVOID, LPWSTR
from pathlib import Path

from poolclient.system.windows import api

assert sys.platform == "win32"

TOKEN_QUERY, TOKEN_USER = 0x8, 1
SDDL_REVISION_1 = 1
GENERIC_WRITE, FILE_SHARE_READ, CREATE_NEW, FILE_ATTRIBUTE_NORMAL = 0x40000000, 0x1, 1, 0x80
INVALID_HANDLE_VALUE = HANDLE(-1).value
TOKEN_USER_POINTERS = 32
"""A buffer of this many pointers holds a TOKEN_USER and the longest SID."""


def create_for_this_user(path: Path) -> int:
    """Create a file, and return its handle. It has its access list from the first moment."""
    with _only_this_user() as attributes:
        handle: int = api.CreateFile(
            str(path), GENERIC_WRITE, FILE_SHARE_READ, attributes, CREATE_NEW,
            FILE_ATTRIBUTE_NORMAL, None,
        )  # fmt: skip
        api.checked(handle != INVALID_HANDLE_VALUE)
    return handle


@contextlib.contextmanager
def _only_this_user() -> Iterator[api.SecurityAttributes]:
    """The list is protected (P) from the folder's entries, and allows (A) full access (FA)."""
    sddl, descriptor = f"D:P(A;;FA;;;{_user_sid()})", LPVOID()
    api.checked(api.ConvertStringToSecurityDescriptor(sddl, SDDL_REVISION_1, descriptor, None))
    try:
        yield api.SecurityAttributes(ctypes.sizeof(api.SecurityAttributes), descriptor, False)
    finally:
        api.LocalFree(descriptor)


def _user_sid() -> str:
    token, user, text = HANDLE(), (LPVOID * TOKEN_USER_POINTERS)(), LPWSTR()
    api.checked(api.OpenProcessToken(api.GetCurrentProcess(), TOKEN_QUERY, token))
    try:
        api.checked(api.GetTokenInformation(token, TOKEN_USER, user, ctypes.sizeof(user), DWORD()))
        api.checked(api.ConvertSidToStringSid(user[0], text))  # The SID's address comes first.
        return str(text.value)
    finally:
        api.LocalFree(text)
        api.CloseHandle(token)
