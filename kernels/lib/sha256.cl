// SHA-256 (FIPS 180-4). The host computes the tables, and defines SHA256_IV and SHA256_K.
//
// The including file defines SHA256_ROUNDS as UNROLLED or ROLLED. Unrolled, the compiler folds
// padding into constants, hoists what a nonce does not touch out of the search loop, and drops the
// last rounds if their words go unused. Rolled, it is many times quicker to build.

__constant uint sha256_iv[8] = {SHA256_IV};
__constant uint sha256_k[64] = {SHA256_K};

#define PADDING 0x80000000u

INLINE word big_sigma0(word x) { return rotr(x, 2) ^ rotr(x, 13) ^ rotr(x, 22); }
INLINE word big_sigma1(word x) { return rotr(x, 6) ^ rotr(x, 11) ^ rotr(x, 25); }
INLINE word small_sigma0(word x) { return rotr(x, 7) ^ rotr(x, 18) ^ (x >> 3); }
INLINE word small_sigma1(word x) { return rotr(x, 17) ^ rotr(x, 19) ^ (x >> 10); }
INLINE word choose(word x, word y, word z) { return z ^ (x & (y ^ z)); }
INLINE word majority(word x, word y, word z) { return (x & y) | (z & (x | y)); }

// a + b in round t. SHA-256 saturates NVIDIA's logic unit while its multiply-add unit idles, so the
// sum is computed there as a * 1 + b, with a 1 that the compiler cannot see through. That also
// stops it from folding constants, so the first rounds, which have some, add plainly.
INLINE word add(int t, word a, word b)
{
#ifdef NVIDIA
    if (t >= 7) {
        word sum;
        asm("mad.lo.u32 %0, %1, %2, %3;" : "=r"(sum) : "r"(a), "r"(get_work_dim()), "r"(b));
        return sum;
    }
#endif
    return a + b;
}

INLINE void sha256_start(word state[8])
{
    UNROLLED for (int i = 0; i < 8; i++) state[i] = sha256_iv[i];
}

// Absorbs one block, and destroys it.
INLINE void sha256_compress(word state[8], word w[16])
{
    word a = state[0], b = state[1], c = state[2], d = state[3];
    word e = state[4], f = state[5], g = state[6], h = state[7];

    SHA256_ROUNDS for (int t = 0; t < 64; t++) {
        if (t >= 16)
            w[t & 15] += small_sigma0(w[(t - 15) & 15]) + w[(t - 7) & 15]
                       + small_sigma1(w[(t - 2) & 15]);
        word t1 = add(t, add(t, add(t, h, w[t & 15] + sha256_k[t]), choose(e, f, g)), big_sigma1(e));
        word t2 = add(t, big_sigma0(a), majority(a, b, c));
        h = g, g = f, f = e, e = add(t, d, t1);
        d = c, c = b, b = a, a = add(t, t1, t2);
    }

    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
    state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

// Absorbs the last `count` words (13 at most) of a message of `size` bytes, and its padding.
INLINE void sha256_finish(word state[8], const word *last, int count, uint size)
{
    word w[16];
    UNROLLED for (int i = 0; i < 15; i++) w[i] = i < count ? last[i] : (word)(i == count ? PADDING : 0);
    w[15] = 8 * size;
    sha256_compress(state, w);
}

// SHA-256 of an 80-byte header, given the state after its first block and its next three words.
INLINE void sha256_header(word state[8], uint8 midstate, uint4 tail, word nonce)
{
    const word last[4] = {tail.s0, tail.s1, tail.s2, swap_bytes(nonce)};
    state[0] = midstate.s0, state[1] = midstate.s1, state[2] = midstate.s2, state[3] = midstate.s3;
    state[4] = midstate.s4, state[5] = midstate.s5, state[6] = midstate.s6, state[7] = midstate.s7;
    sha256_finish(state, last, 4, 80);
}
