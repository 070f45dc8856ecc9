// One round of Keccak-f (FIPS 202, section 3.3), for lanes of any width.
//
// The file that includes this one defines the function's name (KECCAK_ROUND), the type of a lane
// (KECCAK_LANE), its number of bits (KECCAK_WIDTH) and its left rotation (KECCAK_ROTL). It may also
// define KECCAK_AND_NOT, if it has a faster way to compute that.

#ifndef KECCAK_AND_NOT
#define KECCAK_AND_NOT(x, y) (~x & y)
#endif

INLINE void KECCAK_ROUND(KECCAK_LANE a[25], KECCAK_LANE round_constant)
{
    KECCAK_LANE parity[5], b[25];

    // Theta XORs into each lane the parities of the two neighbouring columns.
    UNROLLED for (int x = 0; x < 5; x++)
        parity[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20];
    UNROLLED for (int i = 0; i < 25; i++)
        a[i] ^= parity[(i + 4) % 5] ^ KECCAK_ROTL(parity[(i + 1) % 5], 1);

    // Rho rotates each lane and pi moves it. Both follow the same cycle through all lanes but one.
    b[0] = a[0];
    int x = 1, y = 0;
    UNROLLED for (int t = 0; t < 24; t++) {
        int next = (2 * x + 3 * y) % 5;
        b[y + 5 * next] = KECCAK_ROTL(a[x + 5 * y], (t + 1) * (t + 2) / 2 % KECCAK_WIDTH);
        x = y, y = next;
    }

    // Chi combines each lane with the next two in its row, and iota adds the round constant.
    UNROLLED for (int i = 0; i < 25; i++)
        a[i] = b[i] ^ KECCAK_AND_NOT(b[i / 5 * 5 + (i + 1) % 5], b[i / 5 * 5 + (i + 2) % 5]);
    a[0] ^= round_constant;
}

#undef KECCAK_ROUND
#undef KECCAK_LANE
#undef KECCAK_WIDTH
#undef KECCAK_ROTL
#undef KECCAK_AND_NOT
