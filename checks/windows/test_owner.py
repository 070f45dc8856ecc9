"""The owner's token file, which Windows protects with an access list."""

import ctypes
import re

from checks.windows.programs import GENTLY, more_shares

FILE_OBJECT, DACL_INFORMATION, SDDL_REVISION = 1, 4, 1
SYSTEM = "SY"


def who_may_open(path):
    """Return the accounts in a file's access list, as Windows writes them."""
    advapi32, descriptor, text = ctypes.windll.advapi32, ctypes.c_void_p(), ctypes.c_wchar_p()
    assert not advapi32.GetNamedSecurityInfoW(
        str(path), FILE_OBJECT, DACL_INFORMATION, None, None, None, None, ctypes.byref(descriptor)
    )
    assert advapi32.ConvertSecurityDescriptorToStringSecurityDescriptorW(
        descriptor, SDDL_REVISION, DACL_INFORMATION, ctypes.byref(text), None
    )
    return set(re.findall(r";([^;]+)\)", text.value))


async def test_the_owner_pauses_through_a_file_that_nobody_else_can_open(start, pool, tmp_path):
    miner = await start(*pool.login, *GENTLY)
    address = (await miner.logs(r"status at http://([^/]+)"))[1]
    (file,) = (tmp_path / "poolclient/tokens").iterdir()
    (ordinary := file.with_name("ordinary")).touch()
    (user,) = who_may_open(file) - {SYSTEM}  # Wine adds the system's account to every list.
    assert user.startswith("S-1-5-21-")
    assert who_may_open(ordinary) - {SYSTEM, user}

    pause = await start("pause", "--http", address, "--for", "0.5s")
    assert await pause.ended() == 0, pause.err
    await miner.logs("the hold 'operator' has ended")
    await more_shares(pool)
