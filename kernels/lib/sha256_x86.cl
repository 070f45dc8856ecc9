// SHA-256 by x86's SHA instructions, which take a whole hash in a register rather than a lane.
//
// Each waits several cycles for the one before it, so LANES hashes take turns. They are written as
// assembly because a runtime's compiler may target an older CPU than the one that it runs on.

#define FOR_LANES(i) UNROLLED for (int i = 0; i < LANES; i++)

// The state, in the two halves that the instructions take. The last letter is in `x`.
typedef struct {
    uint4 abef, cdgh;
} halves;

INLINE halves halves_of(uint8 state) { return (halves){state.s5410, state.s7632}; }

// The state after a block, from that before it and what the rounds made of that.
INLINE void chain(uint4 state[2], halves before, halves v)
{
    uint4 abef = before.abef + v.abef, cdgh = before.cdgh + v.cdgh;
    state[0] = (uint4)(abef.wz, cdgh.wz), state[1] = (uint4)(abef.yx, cdgh.yx);
}

// These instructions have no AVX encoding, so each costs hundreds of cycles while the upper half
// of any register is in use.
INLINE void leave_wide_vectors(void)
{
#ifdef __AVX__
    __asm__ volatile("vzeroupper" ::: "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6",
                     "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
#endif
}

// `inputs` begins with the two rounds' words plus their constants.
INLINE halves two_rounds(halves v, uint4 inputs)
{
    __asm__("sha256rnds2 %2, %1, %0" : "+x"(v.cdgh) : "x"(v.abef), "Yz"(inputs));
    return (halves){v.cdgh, v.abef};
}

// The four words of the schedule that follow these sixteen.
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

// Takes each hash through its block, from round `first` on, and destroys the blocks.
INLINE void rounds_in_turn(halves v[LANES], uint4 blocks[LANES][4], int first)
{
    SHA256_ROUNDS for (int t = 0; t < 16; t++)
        FOR_LANES(i) {
            uint4 *w = blocks[i], words = w[t & 3];
            w[t & 3] = next_words(words, w[t + 1 & 3], w[t + 2 & 3], w[t + 3 & 3]);
            if (4 * t >= first) v[i] = four_rounds(v[i], words, 4 * t);
        }
}
