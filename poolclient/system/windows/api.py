"""The Windows functions that we call, with their types. The names are those of the Windows SDK."""

import ctypes
import sys
from ctypes import POINTER, c_int, c_size_t, c_uint64
from ctypes.wintypes import BOOL, DWORD, HANDLE, LARGE_INTEGER, LPCWSTR, LPVOID, LPWSTR, UINT
from typing import Any

assert sys.platform == "win32"


class Overlapped(ctypes.Structure):
    _fields_ = (
        ("Internal", c_size_t),
        ("InternalHigh", c_size_t),
        ("Offset", c_uint64),
        ("hEvent", HANDLE),
    )


class JobLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION on a 64-bit system, with its inner structures flat."""

    _fields_ = (
        ("PerProcessUserTimeLimit", LARGE_INTEGER),
        ("PerJobUserTimeLimit", LARGE_INTEGER),
        ("LimitFlags", DWORD),
        ("MinimumWorkingSetSize", c_size_t),
        ("MaximumWorkingSetSize", c_size_t),
        ("ActiveProcessLimit", DWORD),
        ("Affinity", c_size_t),
        ("PriorityClass", DWORD),
        ("SchedulingClass", DWORD),
        ("IoInfo", c_uint64 * 6),
        ("ProcessMemoryLimit", c_size_t),
        ("JobMemoryLimit", c_size_t),
        ("PeakProcessMemoryUsed", c_size_t),
        ("PeakJobMemoryUsed", c_size_t),
    )


class PowerThrottlingState(ctypes.Structure):
    _fields_ = (("Version", DWORD), ("ControlMask", DWORD), ("StateMask", DWORD))


class SecurityAttributes(ctypes.Structure):
    _fields_ = (("nLength", DWORD), ("lpSecurityDescriptor", LPVOID), ("bInheritHandle", BOOL))


HandlerRoutine = ctypes.WINFUNCTYPE(BOOL, DWORD)

_advapi32 = ctypes.WinDLL("advapi32", use_last_error=True)
_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)


def _declare(function: Any, result: type, *arguments: type) -> Any:
    function.restype, function.argtypes = result, arguments
    return function


def checked(result: int | None) -> int:
    """Return a function's result, or raise OSError with Windows's reason if it is zero."""
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


AssignProcessToJobObject = _declare(_kernel32.AssignProcessToJobObject, BOOL, HANDLE, HANDLE)
CloseHandle = _declare(_kernel32.CloseHandle, BOOL, HANDLE)
ConvertSidToStringSid = _declare(_advapi32.ConvertSidToStringSidW, BOOL, LPVOID, POINTER(LPWSTR))
ConvertStringToSecurityDescriptor = _declare(
    _advapi32.ConvertStringSecurityDescriptorToSecurityDescriptorW,
    BOOL, LPCWSTR, DWORD, POINTER(LPVOID), LPVOID,
)  # fmt: skip
CreateFile = _declare(
    _kernel32.CreateFileW,
    HANDLE, LPCWSTR, DWORD, DWORD, POINTER(SecurityAttributes), DWORD, DWORD, HANDLE,
)  # fmt: skip
CreateJobObject = _declare(_kernel32.CreateJobObjectW, HANDLE, LPVOID, LPCWSTR)
GetConsoleMode = _declare(_kernel32.GetConsoleMode, BOOL, HANDLE, POINTER(DWORD))
GetCurrentProcess = _declare(_kernel32.GetCurrentProcess, HANDLE)
GetFinalPathNameByHandle = _declare(
    _kernel32.GetFinalPathNameByHandleW, DWORD, HANDLE, LPWSTR, DWORD, DWORD
)
GetTokenInformation = _declare(
    _advapi32.GetTokenInformation, BOOL, HANDLE, c_int, LPVOID, DWORD, POINTER(DWORD)
)
LocalFree = _declare(_kernel32.LocalFree, LPVOID, LPVOID)
LockFileEx = _declare(
    _kernel32.LockFileEx, BOOL, HANDLE, DWORD, DWORD, DWORD, DWORD, POINTER(Overlapped)
)
OpenProcess = _declare(_kernel32.OpenProcess, HANDLE, DWORD, BOOL, DWORD)
OpenProcessToken = _declare(_advapi32.OpenProcessToken, BOOL, HANDLE, DWORD, POINTER(HANDLE))
SetConsoleCtrlHandler = _declare(_kernel32.SetConsoleCtrlHandler, BOOL, HandlerRoutine, BOOL)
SetConsoleMode = _declare(_kernel32.SetConsoleMode, BOOL, HANDLE, DWORD)
SetInformationJobObject = _declare(
    _kernel32.SetInformationJobObject, BOOL, HANDLE, c_int, POINTER(JobLimits), DWORD
)
SetProcessInformation = _declare(
    _kernel32.SetProcessInformation, BOOL, HANDLE, c_int, POINTER(PowerThrottlingState), DWORD
)
SetThreadExecutionState = _declare(_kernel32.SetThreadExecutionState, DWORD, DWORD)
UnlockFileEx = _declare(
    _kernel32.UnlockFileEx, BOOL, HANDLE, DWORD, DWORD, DWORD, POINTER(Overlapped)
)
timeBeginPeriod = _declare(ctypes.WinDLL("winmm").timeBeginPeriod, UINT, UINT)  # noqa: N816
