"""Values from real chains and pools, each checked with its own node's code."""

from types import SimpleNamespace

SHARE = SimpleNamespace(
    height=4415577,
    seed="f652f3eec5cc0db7a1d1cd053f4eabf7db6403c0d203b50ce9725035596b1d06",
    header_hash="c3d504e2946989b90767a7a98b59e0770483d256a0178497b0278908ef0edac6",
    nonce="ef00000002249aaf",
    mix="2ed045ae6a3828170e292b9a105cb79586d6a74090c772ea3eb438154ae485be",
    hash="0000004eac670a2c1362781f7a9eaa299df135b7bbe4dd276a8eba9587733255",
)
"""A Ravencoin pool accepted this share."""

BLOCK = SimpleNamespace(
    height=4487777,
    seed="2e9d1539e093b51f06eacf45e06fc131dc2684b3144e166c4bf0f15fbdee53c7",
    header_hash="8023dd275186f52338513b84aa257d478f3d2395f4b6eb4e746e3972c91cc05f",
    nonce="798000004ced3c44",
    mix="e5cac65538ecd5f7bd78613965259470cf3b0be0fe9c1cfe8b1abff4d9d9cbad",
    hash="000000000001c1299d132eaf8bafb6477638f0dbd1d42d60f24261513054cca2",
    bits="1b10c1dd",
    header="0000003041a8527d065bd91590847811040b9843913f8df6b2eb8102b52b040000000000"
    "9261f7def053eaaf07f8b77dbf0901bd7d7a02f0473b4c1c5b6fa34651ef73e619dc796addc1101b617a4400"
    "443ced4c00008079adcbd9d9f4bf1a8bfe1c9cfee00b3bcf70942565396178bdf7d5ec3855c6cae5",
)
"""This block is on Ravencoin's main chain."""

FIRST_SEED = "00" * 32
SECOND_SEED = "290decd9548b62a8d60345a988386fc84ba6bc95484008f6362f93160ef3e563"
FIRO_CAPPED_SEED = "969685223d756d0d2c314efcb880b13fd979b38e23cfc77bbf3d66e69949566e"
"""Firo has had this seed, of epoch 650, since block 1,205,100."""

EARLY = SimpleNamespace(
    height=49,
    header_hash="63155f732f2bf556967f906155b510c917e48e99685ead76ea83f4eca03ab12b",
    nonce="0000000007073c07",
    mix="d36f7e815ee09e74eceb9c96993a3d681edf2bf0921fc7bb710364042db99777",
    hash="e7ced124598fd2500a55ad9f9f48e3569327fe50493c77a4ac9799b96efb9463",
)
"""This test vector of Ravencoin's is in epoch 0, whose cache is the quickest to make."""

TEMPLATE = {
    "version": 536870912,
    "rules": [],
    "previousblockhash": "0b2c703dc93bb63a36c4e33b85be4855ddbca2ac951a7a0a29b8de0408200a3c",
    "transactions": [],
    "coinbaseaux": {"flags": ""},
    "coinbasevalue": 500000000000,
    "target": "7fffff0000000000000000000000000000000000000000000000000000000000",
    "curtime": 3582830200,
    "bits": "207fffff",
    "height": 1,
    "default_witness_commitment": "6a24aa21a9ed"
    "e2f61c3f71d1defd3fa999dfa36953755c690689799962b48bebd836974e8cf9",
}
"""ravend 4.6.1 gave this template on a private chain."""
REGTEST_HEADER = (
    "0000002035b6d76f3d4f6ddd3d6d7020739e981a1f55b139893f36a9bb10020d96f1f35677526662"
    "5084911dfaced9c56ee7402e7f7e8d235d727a9445186c8783f9211c79a68dd5ffff7f2002000000"
    "00000000000000001e29614e4be58cddb52149a9e09de2cd98a16c5498731c6b76fa735b2620f3dc"
)
"""ravend 4.6.1 mined this header itself, at height 2 of a private chain."""
