import pytest

from tests.outputs.stage import staged


async def test_backends_are_a_list_with_a_thread_for_each_card():
    async with staged(http={"xmrig": True}) as stage:
        (backend,) = (await stage.ask("GET", "/2/backends"))[1]
        (early,) = (await stage.ask("GET", "/1/threads"))[1]["threads"]
    assert (backend["type"], backend["enabled"], backend["algo"]) == ("opencl", True, "sha256d")
    (thread,) = backend["threads"]
    assert backend["hashrate"] == thread["hashrate"] == early["hashrate"] == [2.5e6] * 3
    assert (thread["index"], thread["health"]["temperature"]) == (0, 61)


@pytest.mark.parametrize("path", ["/2/backends", "/1/threads"])
async def test_they_are_off_until_asked_for(path):
    async with staged() as stage:
        status, text = await stage.ask("GET", path)
    assert (status, "http.xmrig" in text) == (404, True)
