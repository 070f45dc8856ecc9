"""CryptoNight's reference hash, which runs absorb, explode, main loop, implode and finaliser."""

import struct

import numpy as np

from poolclient.algorithms.common import keccak
from poolclient.algorithms.cryptonight import floats, loops, squeeze
from poolclient.algorithms.cryptonight.aes import round_keys
from poolclient.algorithms.cryptonight.blake import blake256
from poolclient.algorithms.cryptonight.groestl import groestl256
from poolclient.algorithms.cryptonight.jh import jh256
from poolclient.algorithms.cryptonight.program import program_for
from poolclient.algorithms.cryptonight.skein import skein512_256
from poolclient.algorithms.cryptonight.variants import LINE, MIX_ROUNDS, Rule, Variant

FINALISERS = (blake256, groestl256, jh256, skein512_256)


def digest(variant: Variant, data: bytes, height: int | None) -> bytes:
    state = np.array(keccak.absorb(data), np.uint64)
    text = state[8:24]
    mix = Rule.MIX in variant.rules
    # Passing the text through lines of zeros only encrypts and mixes it, as a mixing round does.
    zero_lines = np.zeros((MIX_ROUNDS if mix else 0, LINE // 8), np.uint64)

    if Rule.FLOATS in variant.rules:
        pad = squeeze.explode(state, variant.size)
        floats.main_loop(
            pad.view(np.int32).ravel(), int(state[0]) >> 8, variant.passes, variant.mask
        )
    else:
        pad = np.zeros((variant.size // LINE, LINE // 8), np.uint64)
        seed, keys = text.copy(), round_keys(state[:4].tobytes()).view(np.uint64)
        loops.encrypt_through(seed, zero_lines.copy(), keys, mix=True)
        loops.encrypt_through(seed, pad, keys, mix=False)
        tweak = state[24] ^ np.uint64(int.from_bytes(data[35:43], "little"))
        program = np.array(() if height is None else program_for(height), np.uint32).reshape(-1, 4)
        words, rules = pad.ravel(), int(variant.rules)
        loops.main_loop(words, state, rules, variant.passes, variant.mask, tweak, program)

    keys = round_keys(state[4:8].tobytes()).view(np.uint64)
    implode_inputs = (pad.copy(), pad, zero_lines) if mix else (pad,)
    for lines in implode_inputs:
        loops.encrypt_through(text, lines, keys, mix)
    last = struct.pack("<25Q", *keccak.permute(state.tolist()))
    return last[:32] if Rule.FLOATS in variant.rules else FINALISERS[last[0] & 3](last)
