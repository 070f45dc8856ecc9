"""Coins that people ask for and that poolclient cannot mine, each with the cause."""

OTHER_ALGORITHMS = {
    "RandomX": "zephyr zeph wownero wow arqma arq graft grft yadacoin yda",
    "kHeavyHash": "kaspa kas",
    "KarlsenHash": "karlsen kls",
    "Equihash": "zcash zec komodo kmd bitcoingold btg",
    "BeamHash": "beam",
    "X11": "dash",
    "Blake3": "alephium alph decred dcr",
    "Octopus": "conflux cfx",
    "FishHash": "ironfish iron",
    "NexaPow": "nexa",
    "SHA-512/256": "radiant rxd",
    "Verthash": "vertcoin vtc",
    "GhostRider": "raptoreum rtm",
    "XelisHash": "xelis xel",
    "a kind of Cuckoo Cycle": "grin aeternity ae cortex ctxc",
    "a ProgPoW of its own": "sero veil",
    "Chukwa": "turtlecoin trtl",
    "KangarooTwelve": "aeon",
}
WITHOUT_PROOF_OF_WORK = "solana sol cardano ada ripple xrp tether usdt bnb tron trx polkadot dot"

CAUSES = {
    **{
        coin: f"its proof of work is {algorithm}, which poolclient does not have"
        for algorithm, coins in OTHER_ALGORITHMS.items()
        for coin in coins.split()
    },
    **dict.fromkeys(WITHOUT_PROOF_OF_WORK.split(), "it has no proof of work"),
}
SEVERAL_ALGORITHMS = ("digibyte", "dgb", "verge", "xvg", "myriad", "xmy")
"""These chains take blocks of several algorithms, so the coin does not say which to mine."""
