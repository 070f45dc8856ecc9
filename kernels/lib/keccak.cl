// The permutation Keccak-f[1600] (FIPS 202, section 3), and the sponge of Keccak-512. The sponge
// has Keccak's original padding, not SHA-3's. The host computes the round constants, and defines
// them as KECCAK_CONSTANTS.

#include "lib/halves.cl"

// A word64 is the 64-bit counterpart of a word: it holds one Keccak lane for each of LANES hashes.
#if LANES == 1
typedef ulong word64;
#define to_word convert_uint
#else
typedef PASTE(ulong, LANES) word64;
#define to_word PASTE(convert_uint, LANES)
#endif

#define RATE 18  // Keccak-512 absorbs this many 32-bit words in each block.

INLINE word64 rotl64(word64 x, uint bits) { return (x << bits) | (x >> (64 - bits)); }

#define KECCAK_ROUND keccak_round
#define KECCAK_WIDTH 64
#ifdef IN_HALVES
#define KECCAK_LANE uint2
#define KECCAK_ROTL rotl_halves
#define KECCAK_AND_NOT and_not_halves
#else
#define KECCAK_LANE word64
#define KECCAK_ROTL rotl64
#endif
#include "lib/keccak_round.cl"

__constant ulong keccak_constants[24] = {KECCAK_CONSTANTS};

// On a CPU, keeping the permutation out of line is many times quicker to compile, and no slower.
#ifdef GPU
INLINE
#else
static __attribute__((noinline))
#endif
void keccak_f(word64 state[25])
{
#ifdef IN_HALVES
    uint2 halves[25];
    UNROLLED for (int i = 0; i < 25; i++) halves[i] = as_uint2(state[i]);
    ROLLED for (int round = 0; round < 24; round++)
        keccak_round(halves, as_uint2(keccak_constants[round]));
    UNROLLED for (int i = 0; i < 25; i++) state[i] = as_ulong(halves[i]);
#else
    ROLLED for (int round = 0; round < 24; round++) keccak_round(state, keccak_constants[round]);
#endif
}

INLINE void keccak_start(word64 state[25])
{
    UNROLLED for (int i = 0; i < 25; i++) state[i] = 0;
}

INLINE void keccak_absorb(word64 state[25], const word block[RATE])
{
    UNROLLED for (int i = 0; i < RATE / 2; i++)
        state[i] ^= upsample(block[2 * i + 1], block[2 * i]);
    keccak_f(state);
}

// Absorbs a message's last `count` words (16 at most) and its padding, and gives the digest.
INLINE void keccak_finish(word64 state[25], const word last[16], uint count, word digest[16])
{
    word block[RATE];
    UNROLLED for (uint i = 0; i < 16; i++)
        block[i] = i < count ? last[i] : (word)(i == count ? 1 : 0);
    block[16] = count == 16 ? 1 : 0;
    block[17] = 0x80000000u;
    keccak_absorb(state, block);
    UNROLLED for (int i = 0; i < 16; i++) digest[i] = to_word(state[i / 2] >> (i % 2 * 32));
}
