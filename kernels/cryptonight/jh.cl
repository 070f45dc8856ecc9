// JH-256 (Wu, "The Hash Function JH") of the 200-byte Keccak state, in its bit-sliced form.
//
// x[0], x[2], x[4] and x[6] hold the four bits of the even elements, and the other four hold those
// of the odd elements. In place of JH's permutation, each odd element swaps with the one that is 1,
// 2, 4, ... or 64 places away, by round. The host has moved the round constants' bits to match.

__constant ulong jh_constants[42 * 4] = {JH_CONSTANTS};

// Applies an S-box to the even or the odd elements. Each bit of `choice` selects S0 or S1 for one.
INLINE void jh_substitute(ulong2 x[7], ulong2 choice)
{
    x[6] = ~x[6];
    x[0] ^= choice & ~x[4];
    ulong2 t = choice ^ (x[0] & x[2]);
    x[0] ^= x[4] & x[6];
    x[6] ^= ~x[2] & x[4];
    x[2] ^= x[0] & x[4];
    x[4] ^= x[0] & ~x[6];
    x[0] ^= x[2] | x[6];
    x[6] ^= x[2] & x[4];
    x[2] ^= t & x[0];
    x[4] ^= t;
}

// Runs half of the linear transformation L: it adds twice each element of `from`, in GF(2^4), to
// the matching element of `to`.
INLINE void jh_half_linear(ulong2 to[7], const ulong2 from[7])
{
    to[0] ^= from[2];
    to[2] ^= from[4];
    to[4] ^= from[6] ^ from[0];
    to[6] ^= from[0];
}

INLINE void jh256(ulong message[32], ulong out[4])
{
    message[25] = 0x80;
    ulong2 x[8] = {0}, m[4];
    x[0].x = 1;  // Mesa 22.3 miscompiles an initialiser that has this value in it.
    // Block -1, which is all zeros, makes the initial state. Block 4 holds only the length.
    ROLLED for (int block = -1; block < 5; block++) {
        UNROLLED for (int i = 0; i < 4; i++) {
            m[i] = block >= 0 && block < 4 ? vload2(4 * block + i, message) : (ulong2)(0);
            if (block == 4 && i == 3) m[i].y = (ulong)swap_bytes(1600) << 32;
            x[i] ^= m[i];
        }
        ROLLED for (uint round = 0; round < 42; round++) {
            jh_substitute(x, vload2(2 * round, jh_constants));
            jh_substitute(x + 1, vload2(2 * round + 1, jh_constants));
            jh_half_linear(x + 1, x);
            jh_half_linear(x, x + 1);

            // Every run of odd elements swaps with the run beside it.
            ulong run = 1 << round % 7;
            ulong lower = ~0ul / ((1ul << run) + 1);  // This masks the lower run of each pair.
            UNROLLED for (int i = 1; i < 8; i += 2)
                x[i] = run == 64 ? x[i].yx : (x[i] & lower) << run | (x[i] >> run & lower);
        }
        UNROLLED for (int i = 0; i < 4; i++) x[4 + i] ^= m[i];
    }
    vstore2(x[6], 0, out);
    vstore2(x[7], 1, out);
}
