"""Decodes coinbases. The addresses are those of BIP 173, BIP 350 and Litecoin Core."""

import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolclient.audit.payouts import check_coinbase

INPUT = "01" + "00" * 32 + "ffffffff"
KEY_HASH = "751e76e8199196d454941c45d1b3a323f1433bd6"
POINT = "79be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798"
BITCOIN = "1BgGZ9tcN4rm9KBzDn7KprQz87SZ26SAMH"
SEGWIT = "bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4"


def coinbase(*outputs, start="01000000", script="020102", end="00000000"):
    body = "".join(f"{struct.pack('<QB', n, len(s) // 2).hex()}{s}" for n, s in outputs)
    count = (
        f"{len(outputs):02x}"
        if len(outputs) < 253
        else f"fd{struct.pack('<H', len(outputs)).hex()}"
    )
    return bytes.fromhex(f"{start}{INPUT}{script}ffffffff{count}{body}{end}")


@pytest.mark.parametrize(
    ("user", "script", "payee"),
    [
        (SEGWIT, f"76a914{KEY_HASH}88ac", BITCOIN),
        (f"{BITCOIN}.rig", f"0014{KEY_HASH}", SEGWIT),
        (f"{SEGWIT.upper()}.rig", f"0014{KEY_HASH}", f"{SEGWIT}, the address in the login"),
        (BITCOIN, f"5120{POINT}", "bc1p0xlxvlhemja6c4dqv22uapctqupfhlxm9h8z3k2e72q4k9hcz7vqzk5jj0"),
        (
            BITCOIN,
            "a914b472a266d0bd89c13706a4132ccfb16f7c3b9fcb87",
            "3J98t1WpEZ73CNmQviecrnyiWrnqRhWNLy",
        ),
        (
            "rltc1qmjd8s3y3qcd64htwn0vqdq8awel9yendlwg5hf",
            "76a914a954fc2bc6e1c7414a2b05ac307eb13c546c913388ac",
            "mvxJJLYAf3v3FxtqGj1YkGu5NuiENopDsX",
        ),
        ("mvxJJLYAf3v3FxtqGj1YkGu5NuiENopDsX", f"0014{KEY_HASH}", f"the script 0014{KEY_HASH}"),
        ("alice.rig", f"76a914{KEY_HASH}88ac", f"the script 76a914{KEY_HASH}88ac"),
        (BITCOIN[:-1] + "J", f"0014{KEY_HASH}", f"the script 0014{KEY_HASH}"),
        (BITCOIN, "", "an empty script, which anyone can spend"),
    ],
)
def test_a_script_is_an_address_only_if_the_login_shows_the_network(user, script, payee):
    assert check_coinbase(coinbase((5, script)), user).evidence == (f"5 (100.00%) to {payee}",)


@pytest.mark.parametrize("form", [{}, {"start": "01000000aabbccdd"}, {"end": "0000000002abcd"}])
def test_the_outputs_are_listed_by_amount(form):
    outputs = (0, "6a24aa21a9ed" + POINT), (15, "51"), (985, f"0014{KEY_HASH}")
    finding = check_coinbase(coinbase(*outputs, **form), BITCOIN)
    assert (finding.passed, finding.summary) == (
        True,
        "it pays 1000 of the smallest unit, in 3 outputs",
    )
    assert finding.evidence == (
        f"985 (98.50%) to {SEGWIT}",
        "15 (1.50%) to the script 51",
        "0 to the witness commitment",
    )


def test_a_long_list_of_outputs_is_cut():
    finding = check_coinbase(coinbase(*[(1, "51")] * 300), "me")
    assert (len(finding.evidence), finding.evidence[-1]) == (201, "the rest to 100 more outputs")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (coinbase((1, "51"), start="010000000001"), "witness marker"),
        (coinbase((1, "51"), script="65" + "00" * 101), "has 101 bytes"),
        (coinbase((1, "51"), end="0000"), "ends within the lock time"),
        (coinbase(), "no output"),
        (b"", "exactly one input"),
    ],
)
def test_a_coinbase_that_no_block_could_hold_fails(data, cause):
    finding = check_coinbase(data, "me")
    assert (finding.passed, cause in finding.summary) == (False, True)
    assert data.hex() in finding.evidence[0]


@given(st.integers(0, 70), st.binary(max_size=12), st.integers(0, 12), st.text(max_size=40))
def test_any_damage_gives_a_finding(at, inserted, removed, user):
    whole = coinbase((7, f"0014{KEY_HASH}"))
    finding = check_coinbase(whole[:at] + inserted + whole[at + removed :], user)
    assert finding.passed in (True, False)
    assert finding.detail.isprintable()
    assert check_coinbase(whole[:at], user).passed is False
