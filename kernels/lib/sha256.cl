// SHA-256 (FIPS 180-4). The host computes the tables, and defines SHA256_IV and SHA256_K.
//
// With the rounds unrolled, the compiler folds padding into constants, hoists out of the search
// loop whatever does not depend on the nonce, and drops the last rounds if their words go unused.
// Rolled rounds are many times quicker to compile, which is all that matters outside a search.

#if defined(SHA256_ROLLED) || defined(WHOLE_DIGEST)
#define SHA256_ROUNDS ROLLED
#else
#define SHA256_ROUNDS UNROLLED
#endif

__constant uint sha256_iv[8] = {SHA256_IV};
__constant uint sha256_k[64] = {SHA256_K};

#define PADDING 0x80000000u

INLINE word big_sigma0(word x) { return rotr(x, 2) ^ rotr(x, 13) ^ rotr(x, 22); }
INLINE word big_sigma1(word x) { return rotr(x, 6) ^ rotr(x, 11) ^ rotr(x, 25); }
INLINE word small_sigma0(word x) { return rotr(x, 7) ^ rotr(x, 18) ^ (x >> 3); }
INLINE word small_sigma1(word x) { return rotr(x, 17) ^ rotr(x, 19) ^ (x >> 10); }
INLINE word choose(word x, word y, word z) { return z ^ (x & (y ^ z)); }

INLINE word majority(word x, word y, word z)
{
#if NATIVE && __AVX512F__ && LANES == 16
    // One instruction computes this from its truth table, where the compiler would use two.
    int16 most = __builtin_ia32_pternlogd512_mask(as_int16(z), as_int16(y), as_int16(x), 0xe8, -1);
    return as_uint16(most);
#else
    return (x & y) | (z & (x | y));
#endif
}

// Returns x, but if x `varies` with the nonce, hides from the optimiser how it was computed. When
// the x86 compiler can see through all the rounds, it schedules them in an order that runs slower,
// and takes twice as long to compile them. AMD's compiler spends most of its time on their sums.
INLINE word opaque(bool varies, word x)
{
#if __AMDGCN__ || NATIVE && (__AVX512F__ && LANES == 16 || __AVX2__ && LANES == 8)
    if (varies) __asm__("" : "+v"(x));
#endif
    return x;
}

// Returns a + b. SHA-256 saturates NVIDIA's logic unit while its multiply-add unit idles, so there
// the sum is computed as a * 1 + b. The 1 is get_work_dim(), which the compiler cannot see through.
// That also stops it from folding or hoisting the sum, so the caller sets `varies` only where both
// terms depend on the nonce.
INLINE word add(bool varies, word a, word b)
{
#ifdef NVIDIA
    if (varies) {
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

// Runs one round. `v` holds the working variables a to h, and `input` is W[t] + K[t].
INLINE void sha256_round(word v[8], word input, bool varies)
{
    word t1 = add(varies, add(varies, v[7], input), choose(v[4], v[5], v[6]));
    t1 = add(varies, t1, big_sigma1(v[4]));
    word t2 = add(varies, big_sigma0(v[0]), majority(v[0], v[1], v[2]));
    UNROLLED for (int i = 7; i > 0; i--) v[i] = v[i - 1];
    v[4] = opaque(varies, add(varies, v[4], t1));
    v[0] = opaque(varies, add(varies, t1, t2));
}

// Compresses the block `w` into the state, and overwrites the block with its message schedule.
// Before round `first_varying`, some working variables may not yet depend on the nonce.
INLINE void sha256_compress_from(word state[8], word w[16], int first_varying)
{
    word v[8];
    UNROLLED for (int i = 0; i < 8; i++) v[i] = state[i];
    SHA256_ROUNDS for (int t = 0; t < 64; t++) {
        if (t >= 16)
            w[t & 15] += small_sigma0(w[(t - 15) & 15]) + w[(t - 7) & 15]
                       + small_sigma1(w[(t - 2) & 15]);
        sha256_round(v, w[t & 15] + sha256_k[t], t >= first_varying);
    }
    UNROLLED for (int i = 0; i < 8; i++) state[i] += v[i];
}

INLINE void sha256_compress(word state[8], word w[16]) { sha256_compress_from(state, w, 7); }

// Compresses a block for which W[t] + K[t] is known beforehand for all 64 rounds.
INLINE void sha256_compress_scheduled(word state[8], const uint inputs[64])
{
    word v[8];
    UNROLLED for (int i = 0; i < 8; i++) v[i] = state[i];
    SHA256_ROUNDS for (int t = 0; t < 64; t++) sha256_round(v, inputs[t], true);
    UNROLLED for (int i = 0; i < 8; i++) state[i] += v[i];
}

// Compresses the last `count` words (13 at most) of a message of `size` bytes, with its padding.
INLINE void sha256_finish(word state[8], const word *last, int count, uint size)
{
    word w[16];
    UNROLLED for (int i = 0; i < 15; i++)
        w[i] = i < count ? last[i] : (word)(i == count ? PADDING : 0);
    w[15] = 8 * size;
    sha256_compress(state, w);
}

// Computes the SHA-256 of an 80-byte header. `midstate` is the state after the header's first
// block, and `tail` begins with the three words between that block and the nonce.
INLINE void sha256_header(word state[8], uint8 midstate, uint4 tail, word nonce)
{
    const word last[4] = {tail.s0, tail.s1, tail.s2, swap_bytes(nonce)};
    state[0] = midstate.s0, state[1] = midstate.s1, state[2] = midstate.s2, state[3] = midstate.s3;
    state[4] = midstate.s4, state[5] = midstate.s5, state[6] = midstate.s6, state[7] = midstate.s7;
    sha256_finish(state, last, 4, 80);
}

// Stores the state that the first lane computed, in the byte order of a digest.
INLINE void write_state(__global uint *out, const word state[8])
{
    word digest[8];
    UNROLLED for (int i = 0; i < 8; i++) digest[i] = swap_bytes(state[i]);
    write_digest(out, digest);
}
