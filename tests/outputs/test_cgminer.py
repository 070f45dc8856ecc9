import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolclient.outputs.cgminer.replies import COMMANDS, answer
from tests.outputs.stage import Stage, staged
from tests.programs import free_ports

NOW = Stage().snapshot()


async def ask(*pieces):
    """Send a request as monitors do: with no terminator, and without closing the connection."""
    (port,) = free_ports(1)
    async with staged(cgminer={"listen": port}) as stage:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for piece in pieces:
            writer.write(piece)
            await asyncio.sleep(0.01)
        reply = await reader.read()
        writer.close()
        assert stage.snapshot().state == "mining"
    assert reply.endswith(b"\0")
    return reply[:-1].decode()


async def test_a_summary_comes_in_each_readers_unit():
    reply = json.loads(await ask(b'{"command":', b'"summary"}'))
    assert (reply["STATUS"][0]["STATUS"], reply["STATUS"][0]["Code"], reply["id"]) == ("S", 11, 1)
    wanted = {"Elapsed": 20, "MHS av": 2.5, "KHS 15s": 2500, "GHS 5s": 0.0025}
    assert wanted.items() <= reply["SUMMARY"][0].items()


async def test_joined_commands_each_get_a_list_of_one_whole_reply():
    reply = json.loads(await ask(b'{"command":"pools+devs"}\n'))
    first, second = reply["pools"][0]["POOLS"]
    assert (first["Stratum URL"], first["Stratum Active"]) == ("first.example", True)
    assert (second["POOL"], second["Stratum Active"]) == (1, False)
    assert {"Temperature": 61, "Fan Percent": 40}.items() <= reply["devs"][0]["DEVS"][0].items()


async def test_a_plain_request_gets_a_plain_reply():
    status, summary, end = (await ask(b"summary\n")).split("|")
    assert status.startswith("STATUS=S,When=")
    assert (summary.startswith("SUMMARY,Elapsed=20,MHS av=2.5,"), end) == (True, "")


@pytest.mark.parametrize(
    ("command", "parameter", "code", "section", "wanted"),
    [
        ("gpu", "0", 17, "GPU", {"GPU": 0, "Temperature": 61, "MHS av": 2.5}),
        ("gpu", 0, 17, "GPU", {"GPU": 0}),
        ("gpucount", "", 20, "GPUS", {"Count": 1}),
        ("asccount", "", 104, "ASCS", {"Count": 0}),
        ("pgacount", "", 59, "PGAS", {"Count": 0}),
        ("coin", "", 78, "COIN", {"Hash Method": "sha256d", "LP": False}),
        ("edevs", "", 9, "DEVS", {"GPU": 0, "Status": "Alive"}),
        ("estats", "", 70, "STATS", {"ID": "GPU0"}),
        ("check", "gpu", 72, "CHECK", {"Exists": "Y", "Access": "Y"}),
        ("check", "quit", 72, "CHECK", {"Exists": "Y", "Access": "N"}),
        ("check", "dance", 72, "CHECK", {"Exists": "N", "Access": "N"}),
    ],
)
def test_each_command_has_the_code_and_section_that_cgminer_gives_it(
    command, parameter, code, section, wanted
):
    request = json.dumps({"command": command, "parameter": parameter}).encode()
    reply = json.loads(answer(request, NOW)[:-1])
    assert (reply["STATUS"][0]["STATUS"], reply["STATUS"][0]["Code"]) == ("S", code)
    assert wanted.items() <= reply[section][0].items()


@pytest.mark.parametrize(
    ("request_", "row"),
    [
        (b"gpu|0", "GPU=0,Enabled=Y,"),
        (b"gpucount", "GPUS,Count=1"),
        (b"check|devs", "CHECK,Exists=Y"),
    ],
)
def test_a_plain_request_has_its_parameter_after_a_bar(request_, row):
    assert answer(request_, NOW).decode().split("|")[1].startswith(row)


@pytest.mark.parametrize(
    ("request_", "code"),
    [
        (b'{"command":"quit"}', 45),
        (b'{"command":"switchpool","parameter":"1"}', 45),
        (b'{"command":"dance"}', 14),
        (b'{"command":"gpu"}', 15),
        (b'{"command":"gpu","parameter":"7"}', 1),
        (b'{"command":"check"}', 71),
        (b"{summary}", 23),
        (b"{" * 1024, 23),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_anything_but_a_known_read_is_refused_with_cgminers_code(request_, code):
    (status,) = json.loads(await ask(request_))["STATUS"]
    assert (status["STATUS"], status["Code"]) == ("E", code)


commands = st.lists(st.sampled_from(list(COMMANDS)) | st.text(max_size=4)).map("+".join)
values = commands | st.none() | st.integers() | st.lists(commands, max_size=2)


@given(st.binary() | values.map(lambda value: json.dumps({"command": value}).encode()))
def test_any_request_gets_one_reply_that_ends_at_its_only_nul(request_):
    reply = answer(request_, NOW)
    assert reply.index(b"\0") == len(reply) - 1
    assert b"STATUS" in reply
