// The two Keccak hashes that begin and end Ethash (the Yellow Paper, appendix J.4).

#include "dag/common.cl"

#define ACCESSES 64

// The seed is Keccak-512 of the header hash and the nonce.
INLINE void make_seed(uint seed[16], uint8 header_hash, uint lower, uint upper)
{
    uint message[16] = {SPREAD8(header_hash), lower, upper};
    ulong state[25];
    keccak_start(state);
    keccak_finish(state, message, 10, seed);
}

// Each word of the mix stands for four words of the 32 that the pages were mixed into.
INLINE uint compress(uint4 v) { return fnv(fnv(fnv(v.x, v.y), v.z), v.w); }

// The digest is Keccak-256 of the seed and the mix.
INLINE void make_digest(uint digest[8], const uint seed[16], const uint mix[8])
{
    ulong state[25];
    keccak_start(state);
    UNROLLED for (int i = 0; i < 8; i++) state[i] = upsample(seed[2 * i + 1], seed[2 * i]);
    UNROLLED for (int i = 0; i < 4; i++) state[8 + i] = upsample(mix[2 * i + 1], mix[2 * i]);
    state[12] = 1;
    state[16] = 1ul << 63;
    keccak_f(state);
    UNROLLED for (int i = 0; i < 8; i++) digest[i] = state[i / 2] >> (i % 2 * 32);
}
