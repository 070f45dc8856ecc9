"""A reader of events costs the miner nothing, however slow it is."""

import asyncio

from hypothesis import given, settings
from hypothesis import strategies as st

from poolclient import Missed, PoolFailed
from poolclient.api import recorder
from poolclient.events import PoolReport, PoolsChanged
from tests.builders import SCRYPT


def failure(count):
    return PoolsChanged((PoolReport(0, "url", "me", SCRYPT, error=str(count), failures=count),))


@given(st.lists(st.sampled_from([1, 2, 999, 1000, 1001]), min_size=1, max_size=3))
@settings(max_examples=15)
def test_every_event_is_read_in_order_or_counted_as_missed(bursts):
    async def read_one_after_each_burst():
        events, total, read = recorder.Recorder(), 0, []
        reader = events.read()
        for burst in bursts:
            for count in range(total + 1, total + burst + 1):
                events.record(failure(count))
            total += burst
            read.append(await anext(reader))
        events.close()
        return read + [event async for event in reader]

    seen = 0
    for event in asyncio.run(read_one_after_each_burst()):
        if isinstance(event, Missed):
            seen += event.count
        else:
            seen += 1
            assert event.reason == str(seen)
    assert seen == sum(bursts)


async def test_a_late_reader_gets_the_last_thousand_and_a_waiting_one_gets_each_once():
    async def read_all():
        return [event async for event in events.read()]

    events = recorder.Recorder()
    waiting = asyncio.create_task(read_all())
    for count in range(1, 1006):
        events.record(failure(count))
        events.record(failure(count))
        await asyncio.sleep(0)
    events.close()
    expected = [PoolFailed(pool="url", reason=str(count)) for count in range(1, 1006)]
    assert await waiting == expected
    assert await read_all() == [Missed(count=5), *expected[5:]]
