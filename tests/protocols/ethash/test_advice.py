"""What the operator is told, and what the share log keeps, when a pool rejects every share."""

import json

import pytest

from poolclient.engine.diagnosis import Diagnosis
from poolclient.model.job import Outcome, ShareStatus
from poolclient.outputs.sharelog import ShareLog
from tests.programs import until
from tests.protocols.ethash.conversation import HASH, HEADER, MIX, NONCE, TARGET, Talk, pool_with


@pytest.mark.parametrize("answer", [{"result": False}, {"error": [23, f"it hashes to {TARGET}"]}])
@pytest.mark.parametrize(("chosen", "other"), [("ethash", "etchash"), ("etchash", "ethash")])
async def test_three_rejections_name_the_other_algorithm_with_no_hash_computed(
    caplog, monkeypatch, chosen, other, answer
):
    monkeypatch.delattr("poolclient.engine.diagnosis.reference_hash")
    talk, diagnosis = Talk.mining("eth-proxy", algorithm=chosen), Diagnosis(pool_with(chosen))
    for _ in range(3):
        diagnosis.observe(talk.submit().answer(**answer).outcomes[-1])
    await until(lambda: caplog.messages)
    assert caplog.messages[0].endswith(f"use -a {other}")


def test_the_share_log_keeps_a_64_bit_nonce_exactly_and_the_mix(tmp_path):
    share = Talk.mining("plain").submit().answer(result=True).outcomes[0].share
    ShareLog(tmp_path / "log").add(Outcome(share, ShareStatus.ACCEPTED), pool_with())
    entry = json.loads((tmp_path / "log").read_text())
    assert (entry["version"], entry["nonce"], entry["nonce_hex"]) == (1, int(NONCE, 16), NONCE)
    assert (entry["header"], entry["mix"]) == (HEADER + NONCE, MIX)
    assert (entry["hash"], entry["target"]) == (HASH, TARGET)
