"""Finds what a block template demands of the coinbase, beyond what poolclient builds.

Asking the node to validate a block proposal is not enough. Old nodes do not support proposals, and
eCash's node calls a block valid without its miner fund, but then leaves that block off the chain.
"""

import re
from collections.abc import Mapping

from poolclient.net.errors import MisconfiguredError

PAYMENTS = re.compile(
    r"(master|smart|z|ghost|system|infinity)nodes?|payee|superblock|coinbase_payload|founders?"
    r"|foundersreward|dev_?(fee|fund|reward)|developer|charity(value)?|treasury|fundingstreams"
    r"|minerfund|stakingrewards|communityautonomousvalue",
    re.IGNORECASE,
)
"""Matches the template members that name payments, or other content, required in a coinbase."""
SAMPLE_COINBASE = ("data", "hash", "txid", "depends", "fee", "sigops", "weight")
"""These members of `coinbasetxn` only describe a coinbase that the miner is free to replace."""


def refuse_unmet_demands(template: Mapping[str, object]) -> None:
    """Raise MisconfiguredError, naming the members whose demands our coinbase would not meet."""
    if "coinbasetxn" in template and "coinbasevalue" not in template:
        raise MisconfiguredError("it dictates the coinbase (coinbasetxn), which is not supported")
    demands = [
        name
        for name, value in template.items()
        if PAYMENTS.fullmatch(name) and _has_content(value) and _is_enforced(name, template)
    ]
    if isinstance(coinbase := template.get("coinbasetxn"), dict):
        demands += [
            f"coinbasetxn.{name}"
            for name, value in coinbase.items()
            if name not in SAMPLE_COINBASE and _has_content(value)
        ]
    if demands:
        raise MisconfiguredError(
            f"its block template demands {', '.join(demands)}, which poolclient cannot put in a "
            "coinbase, so the chain would not keep our blocks; mine this chain at a pool"
        )


def _has_content(value: object) -> bool:
    """Tell whether a JSON value holds anything but empty or zero values, at any depth.

    A chain that demands no payment at this height still sends the member, with empty values.
    """
    if isinstance(value, dict):
        return any(map(_has_content, value.values()))
    if isinstance(value, list):
        return any(map(_has_content, value))
    return bool(value)


def _is_enforced(name: str, template: Mapping[str, object]) -> bool:
    """Tell whether a payment is required, which it is unless the template says otherwise."""
    switch = "enforce_masternode_payments" if name == "payee" else f"{name}_payments_enforced"
    return template.get(switch) is not False
