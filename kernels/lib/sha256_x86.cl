// SHA-256 (FIPS 180-4) with x86's SHA instructions, which need whole registers for one hash rather
// than one lane of each.
//
// Each instruction waits several cycles for the result of the one before it, so LANES hashes are
// interleaved. The instructions are written in assembly because an OpenCL runtime's compiler may
// target an older CPU than the one that it runs on.

#define FOR_LANES(i) UNROLLED for (int i = 0; i < LANES; i++)

// The instructions take the working variables a to h in two halves. Each half is named from its
// highest element down, so `abef.x` is f and `abef.w` is a.
typedef struct {
    uint4 abef, cdgh;
} halves;

INLINE halves halves_of(uint8 state) { return (halves){state.s5410, state.s7632}; }

// Ends a block: adds the working variables `v` to the state from `before` it, and writes the sum to
// `state` in the order a to h.
INLINE void feed_forward(uint4 state[2], halves before, halves v)
{
    uint4 abef = before.abef + v.abef, cdgh = before.cdgh + v.cdgh;
    state[0] = (uint4)(abef.wz, cdgh.wz), state[1] = (uint4)(abef.yx, cdgh.yx);
}

// Clears the upper halves of the vector registers. The SHA instructions have no AVX encoding, so
// each costs hundreds of cycles while the upper half of any register is in use.
INLINE void zero_upper_halves(void)
{
#ifdef __AVX__
    __asm__ volatile("vzeroupper" ::: "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6",
                     "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
#endif
}

// Runs two rounds. The first two elements of `inputs` hold W[t] + K[t] for them.
INLINE halves two_rounds(halves v, uint4 inputs)
{
    __asm__("sha256rnds2 %2, %1, %0" : "+x"(v.cdgh) : "x"(v.abef), "Yz"(inputs));
    return (halves){v.cdgh, v.abef};
}

// Returns the four words of the message schedule that follow the sixteen given.
INLINE uint4 next_words(uint4 w0, uint4 w4, uint4 w8, uint4 w12)
{
    __asm__("sha256msg1 %1, %0" : "+x"(w0) : "x"(w4));
    w0 += (uint4)(w8.yzw, w12.x);
    __asm__("sha256msg2 %1, %0" : "+x"(w0) : "x"(w12));
    return w0;
}

INLINE halves four_rounds(halves v, uint4 words, int t)
{
    __constant uint *k = sha256_k + t;
    uint4 inputs = words + (uint4)(k[0], k[1], k[2], k[3]);
    return two_rounds(two_rounds(v, inputs), inputs.zwzw);
}

// Runs the rounds from `first` on for all the hashes, interleaved, and overwrites their blocks.
INLINE void interleaved_rounds(halves v[LANES], uint4 blocks[LANES][4], int first)
{
    SHA256_ROUNDS for (int t = 0; t < 16; t++)
        FOR_LANES(i) {
            uint4 *w = blocks[i], words = w[t & 3];
            w[t & 3] = next_words(words, w[t + 1 & 3], w[t + 2 & 3], w[t + 3 & 3]);
            if (4 * t >= first) v[i] = four_rounds(v[i], words, 4 * t);
        }
}
