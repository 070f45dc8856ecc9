// Groestl-256 (Gauravaram and others, "Groestl - a SHA-3 candidate") of the 200-byte Keccak state.
// Each ulong holds one column of Groestl's state, with the top row in its lowest byte.

// Multiplies each byte by two in AES's field, GF(2^8).
INLINE ulong doubled_bytes(ulong x)
{
    ulong tops = x & 0x8080808080808080ul;
    return (x ^ tops) << 1 ^ (tops >> 7) * 0x1b;
}

// Applies MixBytes to a column, multiplying it by the circulant matrix whose first row is
// 2 2 3 4 5 3 5 7.
INLINE ulong groestl_mix(ulong x)
{
    ulong x2 = doubled_bytes(x), x4 = doubled_bytes(x2), mixed = 0;
    ulong terms[8] = {x2, x2, x2 ^ x, x4, x4 ^ x, x2 ^ x, x4 ^ x, x4 ^ x2 ^ x};
    UNROLLED for (int i = 0; i < 8; i++) mixed ^= rotate(terms[i], (ulong)(64 - 8 * i));
    return mixed;
}

// Applies the permutation P to `a`, or Q if `q` is set, and XORs the result into `h`.
INLINE void groestl_permute(ulong h[8], ulong a[8], bool q)
{
    uint shifts = q ? 0x64207531 : 0x76543210;  // Each hex digit is one row's shift in ShiftBytes.
    ROLLED for (ulong round = 0; round < 10; round++) {
        ulong b[8];
        UNROLLED for (ulong i = 0; i < 8; i++)
            b[i] = a[i] ^ (q ? ~((i << 4 ^ round) << 56) : i << 4 ^ round);
        ROLLED for (uint i = 0; i < 8; i++) {
            ulong column = 0;
            UNROLLED for (uint row = 0; row < 8; row++)
                column |= (ulong)aes_sbox(b[(i + (shifts >> 4 * row)) % 8] >> 8 * row) << 8 * row;
            a[i] = groestl_mix(column);
        }
    }
    UNROLLED for (int i = 0; i < 8; i++) h[i] ^= a[i];
}

INLINE void groestl256(ulong message[32], ulong out[4])
{
    message[25] = 0x80;
    message[31] = 4ul << 56;
    ulong h[8] = {0, 0, 0, 0, 0, 0, 0, 1ul << 48}, a[8];
    // Four blocks are compressed, and a fifth pass is the output transformation, which has only P.
    ROLLED for (uint block = 0; block < 5; block++) {
        UNROLLED for (int i = 0; i < 8; i++) a[i] = h[i] ^ (block < 4 ? message[8 * block + i] : 0);
        groestl_permute(h, a, false);
        if (block < 4) groestl_permute(h, message + 8 * block, true);
    }
    UNROLLED for (int i = 0; i < 4; i++) out[i] = h[4 + i];
}
