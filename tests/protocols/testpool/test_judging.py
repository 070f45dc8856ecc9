"""A built-in pool judges several shares of a slow hash at once."""

import asyncio

from poolclient.protocols.common.testpool.judging import Judging


async def answers_begun_early(nonces, most):
    """Submit shares, and return those that were begun before any had its verdict."""
    begun, verdict, judging = [], asyncio.Event(), Judging(most)

    async def answer(request):
        begun.append(request["params"]["nonce"])
        await verdict.wait()

    async def submit():
        for nonce in nonces:
            await judging.start({"params": {"nonce": nonce}}, answer)
        await judging.finish()

    submitting = asyncio.create_task(submit())
    for _ in range(10):
        await asyncio.sleep(0)
    early = list(begun)
    verdict.set()
    await submitting
    assert begun == nonces
    return early


async def test_shares_are_judged_together_up_to_a_limit():
    assert await answers_begun_early(["0a", "0b", "0c"], most=2) == ["0a", "0b"]


async def test_a_copy_of_a_share_waits_for_the_verdict_on_the_first():
    assert await answers_begun_early(["0a", "0A"], most=2) == ["0a"]
