// Keccak-f[1600], and the sponge of Keccak-512 with its original padding (not SHA-3's).

#if LANES == 1
typedef ulong wide;
#define to_word convert_uint
#else
typedef PASTE(ulong, LANES) wide;
#define to_word PASTE(convert_uint, LANES)
#endif

#define RATE 18  // Words in a block.

INLINE wide rotl_wide(wide x, uint bits) { return (x << bits) | (x >> (64 - bits)); }

INLINE void keccak_round(wide a[25], ulong round_constant)
{
    wide parity[5], b[25];
    UNROLLED for (int x = 0; x < 5; x++)  // Theta.
        parity[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20];
    UNROLLED for (int i = 0; i < 25; i++)
        a[i] ^= parity[(i + 4) % 5] ^ rotl_wide(parity[(i + 1) % 5], 1);

    b[0] = a[0];  // Rho and pi follow one walk over the other 24 lanes.
    int x = 1, y = 0;
    UNROLLED for (int t = 0; t < 24; t++) {
        int next = (2 * x + 3 * y) % 5;
        b[y + 5 * next] = rotl_wide(a[x + 5 * y], (t + 1) * (t + 2) / 2 % 64);
        x = y, y = next;
    }

    UNROLLED for (int i = 0; i < 25; i++)  // Chi.
        a[i] = b[i] ^ (~b[i / 5 * 5 + (i + 1) % 5] & b[i / 5 * 5 + (i + 2) % 5]);
    a[0] ^= round_constant;  // Iota.
}

__constant ulong keccak_constants[24] = {KECCAK_CONSTANTS};  // Computed by the host.

#ifdef GPU
INLINE
#else
static __attribute__((noinline))  // Many times quicker to build, and no slower.
#endif
void keccak_f(wide state[25])
{
    ROLLED for (int round = 0; round < 24; round++) keccak_round(state, keccak_constants[round]);
}

INLINE void keccak_start(wide state[25])
{
    UNROLLED for (int i = 0; i < 25; i++) state[i] = 0;
}

INLINE void keccak_absorb(wide state[25], const word block[RATE])
{
    UNROLLED for (int i = 0; i < RATE / 2; i++)
        state[i] ^= upsample(block[2 * i + 1], block[2 * i]);
    keccak_f(state);
}

// Absorbs a message's last `count` words (16 at most) and its padding, and gives the digest.
INLINE void keccak_finish(wide state[25], const word last[16], uint count, word digest[16])
{
    word block[RATE];
    UNROLLED for (uint i = 0; i < 16; i++)
        block[i] = i < count ? last[i] : (word)(i == count ? 1 : 0);
    block[16] = count == 16 ? 1 : 0;
    block[17] = 0x80000000u;
    keccak_absorb(state, block);
    UNROLLED for (int i = 0; i < 16; i++) digest[i] = to_word(state[i / 2] >> (i % 2 * 32));
}
