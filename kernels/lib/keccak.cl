// The permutation Keccak-f[1600] (FIPS 202, section 3), and the sponge of Keccak-512. The sponge
// has Keccak's original padding, not SHA-3's. The host computes the round constants, and defines
// them as KECCAK_CONSTANTS.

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

INLINE void keccak_round(word64 a[25], ulong round_constant)
{
    word64 parity[5], b[25];

    // Theta XORs into each lane the parities of the two neighbouring columns.
    UNROLLED for (int x = 0; x < 5; x++)
        parity[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20];
    UNROLLED for (int i = 0; i < 25; i++)
        a[i] ^= parity[(i + 4) % 5] ^ rotl64(parity[(i + 1) % 5], 1);

    // Rho rotates each lane and pi moves it. Both follow the same cycle through all lanes but one.
    b[0] = a[0];
    int x = 1, y = 0;
    UNROLLED for (int t = 0; t < 24; t++) {
        int next = (2 * x + 3 * y) % 5;
        b[y + 5 * next] = rotl64(a[x + 5 * y], (t + 1) * (t + 2) / 2 % 64);
        x = y, y = next;
    }

    // Chi combines each lane with the next two in its row, and iota adds the round constant.
    UNROLLED for (int i = 0; i < 25; i++)
        a[i] = b[i] ^ (~b[i / 5 * 5 + (i + 1) % 5] & b[i / 5 * 5 + (i + 2) % 5]);
    a[0] ^= round_constant;
}

__constant ulong keccak_constants[24] = {KECCAK_CONSTANTS};

// On a CPU, keeping the permutation out of line is many times quicker to compile, and no slower.
#ifdef GPU
INLINE
#else
static __attribute__((noinline))
#endif
void keccak_f(word64 state[25])
{
    ROLLED for (int round = 0; round < 24; round++) keccak_round(state, keccak_constants[round]);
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
