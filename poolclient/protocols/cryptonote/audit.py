"""The bad shares of the CryptoNote pool protocol."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import replace

from poolclient.model.job import ALL_NONCES, Job, Share
from poolclient.protocols.common.audit.auditor import ProtocolAudit
from poolclient.protocols.common.audit.bad_shares import Flaw, Recipe, with_foreign_nonces
from poolclient.protocols.common.audit.json_auditor import (
    JsonAuditor,
    editing,
    invent_an_id,
    unknown_job,
    with_param,
)
from poolclient.protocols.common.json_lines import Json
from poolclient.protocols.cryptonote.jobs import NONCES_PER_MINER
from poolclient.protocols.cryptonote.session import CryptoNoteSession


def _with_nonce(request: Json, share: Share) -> Json:
    return with_param(request, "nonce", share.nonce.to_bytes(4, "little").hex())


def _with_false_hash(request: Json, share: Share) -> Json:
    """Change the least significant bit of the hash, so that it still meets the target."""
    return with_param(request, "result", (bytes([share.digest[0] ^ 1]) + share.digest[1:]).hex())


def _without_result(request: Json, share: Share) -> Json:
    params = {name: value for name, value in request["params"].items() if name != "result"}
    return request | {"params": params}


UNKNOWN_MINER: Recipe[Json] = Recipe(
    "a share under a miner id that it never gave", edit=editing("id", invent_an_id)
)
LONG_NONCE: Recipe[Json] = Recipe(
    "a share with two more digits after its nonce", edit=editing("nonce", lambda text: text + "00")
)
SHORT_NONCE: Recipe[Json] = Recipe(
    "a share whose nonce lacks its last byte, which is the one already in the blob",
    lambda job: replace(job, nonces=job.nonces[:NONCES_PER_MINER]),
    editing("nonce", lambda text: text[:-2]),
)
FOREIGN_NONCE: Recipe[Json] = Recipe(
    "a share whose nonce lacks the byte that it fixed",
    lambda job: with_foreign_nonces(job, nonce_bits=32),
    _with_nonce,
)


class CryptoNoteAuditor(JsonAuditor):
    hex_params = ("nonce",)
    subscription = None

    def _new_session(self) -> CryptoNoteSession:
        return CryptoNoteSession(self._pool)

    def request_for(self, share: Share, digest: bytes) -> Json | None:
        request = super().request_for(share, digest)
        return with_param(request, "result", digest.hex()) if request else None

    def recipes(self, flaw: Flaw, job: Job) -> Sequence[Recipe[Json]]:
        match flaw:
            case Flaw.UNKNOWN_JOB:
                return [unknown_job("job_id")]
            case Flaw.NONCE_LENGTH:
                return [LONG_NONCE, SHORT_NONCE]
            case Flaw.FOREIGN_NONCE if job.nonces != ALL_NONCES:
                return [FOREIGN_NONCE]
            case Flaw.FALSE_HASH:
                return [Recipe("a share whose result is not its hash", edit=_with_false_hash)]
            case Flaw.MESSAGE_FORMAT:
                return [Recipe("a share with no result", edit=_without_result)]
            case Flaw.UNKNOWN_WORKER:
                return [UNKNOWN_MINER]
        return []

    def _remember(self, line: str, message: Json) -> None:
        match message.get("result"):
            case {"job": dict(job)}:
                self._job_line = json.dumps({"method": "job", "params": job}, default=str)
            case _:
                super()._remember(line, message)

    def _login_result(self) -> object:
        """Invent a miner's id. A pool may rightly take another connection's id as a login."""
        return {"id": secrets.token_hex(8)}


AUDIT = ProtocolAudit([CryptoNoteAuditor])
