"""The built-in pools in each of their dialects, and a way to take a rule out of one."""

import ast
import inspect
import sys
import textwrap
from dataclasses import dataclass, field

from poolclient.algorithms import parse_algorithm
from poolclient.audit.checks import audit
from poolclient.config.pool import Pool, Redirects
from poolclient.config.values import Address
from poolclient.protocols.autolykos.testpool import AutolykosPool
from poolclient.protocols.bismuth.testpool import BismuthPool
from poolclient.protocols.cryptonote.testpool import CryptoNotePool
from poolclient.protocols.ethash.testpool import EthashPool
from poolclient.protocols.kawpow.testpool.pool import KawpowPool
from poolclient.protocols.stratum.testpool.pool import StratumPool
from poolclient.protocols.stratum_v2.testpool.pool import StratumV2Pool
from poolclient.settings.schema import Settings
from tests.miniature import miniature

HASHES_PER_SHARE = 4
JOB_INTERVAL = 10
PASSWORD = "open sesame"


@dataclass(frozen=True)
class Setup:
    pool_type: type
    algorithm: object
    options: dict = field(default_factory=dict)
    settings: dict = field(default_factory=dict)

    def make(self, hashes=HASHES_PER_SHARE, job_interval=JOB_INTERVAL):
        difficulty = self.pool_type.difficulty_for(self.algorithm, hashes)
        return self.pool_type(self.algorithm, difficulty, job_interval, **self.options)

    async def audit(self, server=None, seconds=55):
        server = server or self.make()
        async with server.listening(Address("127.0.0.1", 0)) as address:
            url, settings = server.url(address), {"redirects": Redirects.NONE} | self.settings
            pool = Pool(url, self.algorithm, "me.rig", PASSWORD, **settings)
            return await audit(pool, Settings(), seconds)


SHA256D, ETHASH = parse_algorithm("sha256d"), miniature("ethash", None)
AUTOLYKOS = miniature("autolykos2", None)
SETUPS = {
    "stratum": Setup(StratumPool, SHA256D),
    "rolling": Setup(StratumPool, SHA256D, settings={"version_rolling": True}),
    "one-byte": Setup(StratumPool, SHA256D, {"extranonce2_size": 1}),
    "no-bytes": Setup(StratumPool, SHA256D, {"extranonce2_size": 0}),
    "v2": Setup(StratumV2Pool, SHA256D),
    "v2-batches": Setup(StratumV2Pool, SHA256D, {"batch": 10, "groups": True}),
    "v2-standard": Setup(StratumV2Pool, SHA256D, {"standard_only": True}),
    "cryptonote": Setup(CryptoNotePool, parse_algorithm("cn/0")),
    "nicehash": Setup(CryptoNotePool, parse_algorithm("cn/0"), {"nicehash": True}),
    "kawpow": Setup(KawpowPool, miniature("kawpow", None)),
    "ethereum-stratum": Setup(EthashPool, ETHASH, {"dialect": "ethereum-stratum"}),
    "eth-proxy": Setup(EthashPool, ETHASH, {"dialect": "eth-proxy"}),
    "plain": Setup(EthashPool, ETHASH, {"dialect": "plain"}),
    "autolykos": Setup(AutolykosPool, AUTOLYKOS),
    "network-target": Setup(AutolykosPool, AUTOLYKOS, {"dialect": "network-target"}),
    "bismuth": Setup(BismuthPool, parse_algorithm("bismuth-legacy")),
}


def checks_that(report, passed):
    return {check for check, finding in report.findings.items() if finding.passed is passed}


def without_rejection(function, words, instead="pass"):
    """Recompile a pool's function with `instead` in place of the one raise that has these words."""
    tree, replaced = ast.parse(textwrap.dedent(inspect.getsource(function))), []

    class Replace(ast.NodeTransformer):
        def visit_Raise(self, node):
            if words not in ast.unparse(node):
                return node
            replaced.append(node)
            return ast.parse(instead).body

    code = compile(ast.fix_missing_locations(Replace().visit(tree)), "<a lax pool>", "exec")
    assert len(replaced) == 1, f"{len(replaced)} rejections in {function} say '{words}'"
    defined = {}
    exec(code, vars(sys.modules[function.__module__]), defined)
    return defined[function.__name__]


def describe(report):
    return "\n".join(
        f"{check}: {each.passed}: {each.detail}" for check, each in report.findings.items()
    )
