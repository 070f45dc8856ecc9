// BLAKE2b with a 32-byte digest and no key (RFC 7693).

#include "lib/halves.cl"

__constant ulong blake2b_iv[8] = {
    0x6a09e667f3bcc908ul, 0xbb67ae8584caa73bul, 0x3c6ef372fe94f82bul, 0xa54ff53a5f1d36f1ul,
    0x510e527fade682d1ul, 0x9b05688c2b3e6c1ful, 0x1f83d9abfb41bd6bul, 0x5be0cd19137e2179ul,
};

// Each row is the order in which a round takes the message's words, as 16 hex digits.
__constant ulong blake2b_sigma[10] = {
    0x0123456789abcdeful, 0xea489fd61c02b753ul, 0xb8c052fdae367194ul, 0x7931dcbe265a40f8ul,
    0x905724afe1bc683dul, 0x2c6a0b834d75fe19ul, 0xc51fed4a0763928bul, 0xdb7ec13950f4862aul,
    0x6fe9b308c2d714a5ul, 0xa2847615fb9e3cd0ul,
};

INLINE ulong rotr64(ulong x, uint bits)
{
#if NVIDIA >= 5  // Each half is one funnel shift, which the compiler does not always see.
    uint2 in = bits < 32 ? as_uint2(x) : as_uint2(x).yx, out = in;
    if (bits % 32) {
        asm("shf.r.wrap.b32 %0, %1, %2, %3;" : "=r"(out.x) : "r"(in.x), "r"(in.y), "r"(bits % 32));
        asm("shf.r.wrap.b32 %0, %1, %2, %3;" : "=r"(out.y) : "r"(in.y), "r"(in.x), "r"(bits % 32));
    }
    return as_ulong(out);
#elif defined(IN_HALVES)
    return as_ulong(rotr_halves(as_uint2(x), bits));
#else
    return x >> bits | x << (64 - bits);
#endif
}

// This is half of the function G, with that half's message word and its two rotations.
INLINE void blake2b_mix(ulong v[16], int a, int b, int c, int d, ulong m, uint r1, uint r2)
{
    v[a] += v[b] + m;
    v[d] = rotr64(v[d] ^ v[a], r1);
    v[c] += v[d];
    v[b] = rotr64(v[b] ^ v[c], r2);
}

// One round, on the state `v` and the message `m`. Its first four calls of G take the columns, and
// the others take the diagonals.
#define BLAKE2B_ROUND(round)                                                                    \
    UNROLLED for (int g = 0; g < 8; g++) {                                                      \
        int a = g % 4, slant = g / 4;                                                           \
        int b = 4 + (a + slant) % 4, c = 8 + (a + 2 * slant) % 4, d = 12 + (a + 3 * slant) % 4; \
        uint pair = blake2b_sigma[round % 10] >> (56 - 8 * g) & 255;                            \
        blake2b_mix(v, a, b, c, d, m[pair / 16], 32, 24);                                       \
        blake2b_mix(v, a, b, c, d, m[pair % 16], 16, 63);                                       \
    }

INLINE void blake2b_start(ulong h[8])
{
    UNROLLED for (int i = 0; i < 8; i++) h[i] = blake2b_iv[i];
    h[0] ^= 0x01010020;
}

// Compresses one block, after which `length` bytes have been hashed.
#ifdef GPU
INLINE
#else  // A CPU's compiler takes many seconds for each copy.
static __attribute__((noinline))
#endif
void blake2b_compress(ulong h[8], const ulong m[16], uint length, bool is_last)
{
    ulong v[16];
    UNROLLED for (int i = 0; i < 8; i++) v[i] = h[i], v[i + 8] = blake2b_iv[i];
    v[12] ^= length;
    if (is_last) v[14] = ~v[14];
#ifdef IN_HALVES  // Intel's compiler will not unroll this loop, and would keep `m` in memory.
    BLAKE2B_ROUND(0) BLAKE2B_ROUND(1) BLAKE2B_ROUND(2) BLAKE2B_ROUND(3)
    BLAKE2B_ROUND(4) BLAKE2B_ROUND(5) BLAKE2B_ROUND(6) BLAKE2B_ROUND(7)
    BLAKE2B_ROUND(8) BLAKE2B_ROUND(9) BLAKE2B_ROUND(10) BLAKE2B_ROUND(11)
#else
    UNROLLED for (int round = 0; round < 12; round++) BLAKE2B_ROUND(round)
#endif
    UNROLLED for (int i = 0; i < 8; i++) h[i] ^= v[i] ^ v[i + 8];
}

// Reads a digest as eight big-endian words, the most significant first.
INLINE uint8 big_endian_words(const ulong h[8])
{
    uint w[8];
    UNROLLED for (int i = 0; i < 8; i++) w[i] = swap_bytes(h[i / 2] >> (i % 2 * 32));
    return (uint8)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]);
}

// Turns eight big-endian words back into the first four words of a message.
INLINE void message_words(ulong m[], uint8 words)
{
    uint w[8] = {SPREAD8(words)};
    UNROLLED for (int i = 0; i < 4; i++)
        m[i] = upsample(swap_bytes(w[2 * i + 1]), swap_bytes(w[2 * i]));
}
