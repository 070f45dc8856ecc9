import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from poolclient.cli.terminal.keys import KeyDecoder
from poolclient.model.snapshot import PauseReason
from poolclient.tasks import end_all
from tests.cli.terminal.rigs import changed, rig_of, view_of

SENT_FOR = {
    "q": ["q"],
    "P": ["p"],
    "3": ["3"],
    "\r": [],
    "\x1b[A": ["up"],
    "\x1bOB": ["down"],
    "\x1b[5~": ["page up"],
    "\x1bOP": [],  # F1 in xterm
    "\x1bOQ": [],  # F2 in xterm
    "\x1b[[A": [],  # F1 on Linux's console
    "\x1b[1;5Q": [],  # Ctrl-F2
    "\x1bq": [],  # Alt-Q
    "\x1b[200~poolclient quit 1\x1b[201~": [],  # A paste
}


@settings(max_examples=50)
@given(st.lists(st.sampled_from(list(SENT_FOR)), max_size=8), st.integers(1, 9))
def test_keys_are_the_same_however_their_characters_arrive(pressed, size):
    typed, decoder = "".join(pressed), KeyDecoder()
    pieces = [typed[start : start + size] for start in range(0, len(typed), size)]
    decoded = [key for piece in pieces for key in decoder.decode(piece)]
    assert decoded == [key for each in pressed for key in SENT_FOR[each]]


def test_the_escape_key_does_not_swallow_a_later_key():
    decoder = KeyDecoder()
    assert [decoder.decode(typed) for typed in ("\x1b", "", "q")] == [[], [], ["q"]]


async def commands_for(keys, now):
    view = view_of(now)
    for key in keys:
        view.press(key)
    running = asyncio.create_task(view.carry_out_commands())
    await asyncio.sleep(0)
    await end_all([running])
    return view._backend.commands


async def test_each_key_gives_its_command():
    commands = await commands_for("pxr1", rig_of(1))
    assert commands == [("pause", True), ("pause", False), ("pool", 1)]


async def test_the_pause_key_leaves_the_operators_own_pause_as_it_is():
    assert await commands_for("p", changed(rig_of(1), pause_reasons=[PauseReason.OPERATOR])) == []


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, 1),
        ({1: {"unusable": "it does not fit"}}, 2),
        ({1: {"chosen": True}}, 2),  # It is chosen, but has not given a job yet.
        ({0: {"devices": []}, 1: {"devices": [0]}}, 2),
        ({2: {"chosen": True}}, None),
    ],
)
async def test_the_next_pool(changes, expected):
    now = rig_of(1, pools=3)
    pools = [changed(pool, **changes.get(place, {})) for place, pool in enumerate(now.pools)]
    assert await commands_for("s", changed(now, pools=pools)) == [("pool", expected)]
