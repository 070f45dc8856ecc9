from dataclasses import replace
from fractions import Fraction

import pytest

from poolclient.config.pool import Redirects
from poolclient.config.values import Address
from poolclient.model.errors import UsageError
from poolclient.net.errors import ReconnectError, SourceError
from poolclient.protocols.common.session import Send
from poolclient.protocols.stratum_v2 import messages as m
from poolclient.protocols.stratum_v2 import noise
from poolclient.settings.pools import PoolSettings
from tests.builders import SHA256D
from tests.protocols.stratum_v2.conversation import (
    CHANNEL,
    SET_UP,
    TODAY,
    URL,
    Conversation,
    extended,
    standard,
)

NO_EXTENDED = m.OpenMiningChannelError(1, "unsupported-extended-channels")
FIXED_VERSION = m.SetupConnectionSuccess(2, 1)


@pytest.mark.parametrize("seconds", [-300, 3600 + 300])
def test_five_minutes_of_clock_error_are_allowed_at_either_end(seconds):
    assert Conversation(unix_time=TODAY + seconds).shake_hands().sent[0].vendor == "poolclient"


@pytest.mark.parametrize(
    ("seconds", "fault", "clock"),
    [(-301, "is not valid yet", "07:54:59"), (3600 + 301, "has expired", "09:05:01")],
)
def test_a_certificate_out_of_its_time_is_refused_with_both_dates_and_our_clock(
    seconds, fault, clock
):
    with pytest.raises(SourceError) as error:
        Conversation(unix_time=TODAY + seconds).shake_hands()
    assert str(error.value) == (
        f"its certificate {fault}: it runs from 2027-01-15 08:00:00 UTC to "
        f"2027-01-15 09:00:00 UTC, and our clock says 2027-01-15 {clock} UTC"
    )


@pytest.mark.parametrize("key", [noise.authority_key_of(b"\x22" * 32), b"\xff" * 32], ids=bytes.hex)
def test_a_pool_of_another_authority_is_told_nothing(key):
    talk = Conversation(replace(URL, authority_key=key))
    with pytest.raises(SourceError, match="not signed by the authority key"):
        talk.shake_hands()
    assert [len(event.data) for event in talk.events if isinstance(event, Send)] == [64]


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        (b'{"id":null,"error":[20,"bad json"]}\n', "it is a Stratum V1 port"),
        (b"HTTP/1.1 400 Bad Request\r\n", "it speaks HTTP"),
        (bytes(range(234)), "handshake failed its authentication tag"),
        (b"", "no handshake within 10 s; is it a Stratum V1 port"),
    ],
    ids=["json", "http", "noise", "silence"],
)
def test_a_port_of_another_protocol_is_named(answer, complaint):
    with pytest.raises(SourceError, match=complaint):
        Conversation().hear(answer).wait(10)


def test_a_hang_up_points_to_v1_only_during_the_handshake():
    assert "V1" in Conversation().session.explain_hang_up(False)
    assert "V1" not in Conversation().shake_hands().session.explain_hang_up(True)


def test_it_asks_for_no_features_and_an_extended_channel_at_a_low_rate():
    setup, request = Conversation(rig_id="shed").shake_hands().hear(SET_UP).sent
    assert (setup.flags, setup.host, setup.port, setup.device_id) == (0, "pool", 1, "shed")
    assert request == m.OpenExtendedMiningChannel(1, "me", 2**24, 2**256 - 1, 4)


def test_a_suggested_difficulty_is_the_easiest_target_allowed():
    talk = Conversation(suggest_difficulty=Fraction(256)).shake_hands().hear(SET_UP)
    assert talk.sent[-1].max_target == 0xFFFF << 200


def test_refusals_lead_to_a_smaller_extranonce_then_a_standard_channel_then_the_end():
    too_large = m.OpenMiningChannelError(1, "min-extranonce-size-too-large")
    talk = Conversation().shake_hands().hear(SET_UP, too_large, replace(too_large, request=2))
    assert [getattr(each, "min_extranonce_size", None) for each in talk.sent[1:]] == [4, 2, None]
    with pytest.raises(SourceError, match="refused a channel: min-extranonce-size-too-large, full"):
        talk.hear(m.OpenMiningChannelError(3, "full"))


def test_before_taking_a_standard_channel_with_a_fixed_version_it_asks_for_rolling():
    talk = Conversation().shake_hands()
    with pytest.raises(ReconnectError):
        talk.hear(FIXED_VERSION, NO_EXTENDED)
    assert talk.reconnect().shake_hands().sent[0].flags == 4
    with pytest.raises(ReconnectError):
        talk.hear(m.SetupConnectionError(4, "unsupported-feature-flags"))
    setup, request = talk.reconnect().shake_hands().hear(FIXED_VERSION, standard(1)).sent
    assert (setup.flags, type(request)) == (1, m.OpenStandardMiningChannel)
    assert talk.reconnect().shake_hands().sent[0].flags == 1


def test_a_refusal_that_is_not_about_features_is_a_failure():
    with pytest.raises(SourceError, match="protocol-version-mismatch") as error:
        Conversation().shake_hands().hear(m.SetupConnectionError(4, "protocol-version-mismatch"))
    assert error.type is SourceError


def test_after_an_ignored_request_one_standard_channel_is_tried():
    talk = Conversation().shake_hands().hear(SET_UP).reconnect().shake_hands()
    assert talk.hear(SET_UP, standard(1)).sent[0].flags == 5
    assert talk.reconnect().shake_hands().sent[0].flags == 0


def test_the_hashrate_is_declared_when_it_changes_much_and_when_the_connection_is_idle():
    talk = Conversation.mining()
    for rate in (4e9, 5e9, 0, 1e9):
        talk.hashrate = rate
        talk.wait(10)
    talk.wait(120)
    assert talk.sent[2:] == [m.UpdateChannel(CHANNEL, rate, 2**256 - 1) for rate in (4e9, 1e9, 1e9)]
    talk.hashrate = 0
    assert talk.reconnect().shake_hands().hear(SET_UP).sent[-1].hash_rate == 1e9


@pytest.mark.parametrize(
    ("request_", "redirects", "address"),
    [
        (m.Reconnect("", 0), Redirects.ANY, Address("second", 2)),
        (m.Reconnect("", 5), Redirects.ANY, Address("second", 5)),
        (m.Reconnect("third", 0), Redirects.ANY, Address("third", 2)),
        (m.Reconnect("third", 3), Redirects.NONE, None),
        (m.Reconnect("no host\x1b", 3), Redirects.ANY, None),
    ],
)
def test_a_reconnect_starts_from_the_present_address(request_, redirects, address):
    talk = Conversation.mining(redirects=redirects)
    talk.session.address = Address("second", 2)
    with pytest.raises(ReconnectError) as error:
        talk.hear(request_)
    assert error.value.address == address


@pytest.mark.parametrize(
    ("messages", "complaint"),
    [
        ([m.SetupConnectionSuccess(3, 0)], "version 3"),
        ([SET_UP, extended(size=33)], "extranonce of more than 32"),
        ([SET_UP, replace(extended(), target=0)], "target of zero"),
        ([SET_UP, extended(), m.CloseChannel(CHANNEL, "bye")], "closed our channel: bye"),
        ([SET_UP, extended(request=5)], "no answer to the login"),
        ([SET_UP, extended()], "no job within 25 s"),
    ],
)
def test_a_login_that_gives_no_work_ends_with_its_cause(messages, complaint):
    with pytest.raises(SourceError, match=complaint):
        Conversation().shake_hands().hear(*messages).wait(25)


def test_its_own_defaults_give_way_to_settings_and_a_long_user_is_refused():
    def resolve(**settings):
        pool = PoolSettings(**{"url": URL.with_key, "user": "me"} | settings).resolve(SHA256D)
        return pool.silence, pool.redirects

    assert resolve() == (900, "any")
    assert resolve(silence=300, redirects="same-host") == (300, "same-host")
    with pytest.raises(UsageError, match="user of at most 255 bytes"):
        resolve(user="\xe9" * 128)
