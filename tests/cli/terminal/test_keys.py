import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from poolclient.cli.terminal.keys import KeyDecoder
from poolclient.model.snapshot import HoldStatus, PauseReason
from poolclient.tasks import end_all
from tests.cli.terminal.rigs import changed, rig_of, rows_of, view_of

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


async def view_after(keys, now):
    view = view_of(now)
    for key in keys:
        view.press(key)
    running = asyncio.create_task(view.carry_out_commands())
    await asyncio.sleep(0)
    await end_all([running])
    return view


async def commands_for(keys, now):
    return (await view_after(keys, now))._backend.commands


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


RIG = rig_of(1)
AT_BACKUP = changed(
    RIG,
    pools=[changed(RIG.pools[0], devices=[], error="refused"), changed(RIG.pools[1], devices=[0])],
)
HELD = changed(
    RIG,
    pause_reasons=[PauseReason.HOLD],
    reason="it is held by 'desk'",
    holds=[HoldStatus(name="desk", held_for=1, seconds_left=None)],
)


@pytest.mark.parametrize(
    ("keys", "now", "note"),
    [
        ("s", AT_BACKUP, "there is no usable pool after pool 1; pool 0 failed: refused"),
        ("s", rig_of(1, pools=1), "there is no usable pool after pool 0"),
        ("0", AT_BACKUP, "pool 0 failed: refused; it comes first, so mining moves there when it"),
        ("0", RIG, "pool 0 is in use already"),
        ("r", HELD, "held by 'desk'; 'desk' ends with 'poolclient resume --hold desk'"),
        ("r", RIG, "it is not paused"),
        ("p", changed(RIG, pause_reasons=[PauseReason.OPERATOR]), "it is paused already"),
        ("x", RIG, "the key 'x' has no use here"),
        (["up"], RIG, "the log has no earlier entries"),
        (["end"], RIG, "the log has no later entries"),
    ],
)
async def test_a_key_that_changes_nothing_says_why(keys, now, note):
    assert note in rows_of(await view_after(keys, now), 120)[-2]
