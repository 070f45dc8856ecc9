// The two Keccak-f[800] permutations that begin and end KawPow (EIP-1057).
//
// The host defines each chain's FIRST_PADDING and LAST_PADDING, and SHORT_SEED for ProgPoW 0.9.2.

#define KECCAK_ROUND keccak_round_800
#define KECCAK_LANE uint
#define KECCAK_WIDTH 32
#define KECCAK_ROTL rotl
#include "lib/keccak_round.cl"

#define EIGHT(a) a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]

INLINE void keccak_f800(uint out[8], uint state[25])
{
    ROLLED for (int round = 0; round < 22; round++)
        keccak_round_800(state, (uint)keccak_constants[round]);
    UNROLLED for (int i = 0; i < 8; i++) out[i] = state[i];
}

INLINE void make_seed(uint seed[8], uint8 header_hash, uint lower, uint upper)
{
    uint state[25] = {SPREAD8(header_hash), lower, upper, FIRST_PADDING};
    keccak_f800(seed, state);
#ifdef SHORT_SEED
    seed[0] = swap_bytes(state[1]);
    seed[1] = swap_bytes(state[0]);
#endif
}

INLINE void make_digest(uint digest[8], uint8 header_hash, const uint seed[8], const uint mix[8])
{
#ifdef SHORT_SEED
    uint state[25] = {SPREAD8(header_hash), seed[0], seed[1], EIGHT(mix), LAST_PADDING};
#else
    uint state[25] = {EIGHT(seed), EIGHT(mix), LAST_PADDING};
#endif
    keccak_f800(digest, state);
}
