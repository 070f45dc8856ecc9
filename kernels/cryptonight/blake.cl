// BLAKE-256 (Aumasson, Henzen, Meier and Phan, "SHA-3 proposal BLAKE") of the 200-byte Keccak
// state. The host defines the constants.

__constant uint blake_initial[8] = {BLAKE_INITIAL}, blake_pi[16] = {BLAKE_PI};

// Each permutation is packed as sixteen indices of four bits, with the first index lowest.
__constant ulong blake_sigma[10] = {BLAKE_SIGMA};

// Runs one half of the function G. `bits` holds that half's two rotations.
INLINE void blake_half_g(uint v[16], uint a, uint b, uint c, uint d, uint added, uint2 bits)
{
    v[a] += v[b] + added;
    v[d] = rotr(v[d] ^ v[a], bits.x);
    v[c] += v[d];
    v[b] = rotr(v[b] ^ v[c], bits.y);
}

INLINE void blake256(ulong message[32], ulong out[4])
{
    message[25] = 0x80;
    message[30] = 1ul << 56;
    message[31] = (ulong)swap_bytes(1600) << 32;
    uint h[8], v[16], m[16];
    UNROLLED for (int i = 0; i < 8; i++) h[i] = blake_initial[i];
    ROLLED for (uint block = 0; block < 4; block++) {
        UNROLLED for (int i = 0; i < 16; i++) {
            m[i] = swap_bytes(message[8 * block + i / 2] >> i % 2 * 32);
            v[i] = i < 8 ? h[i] : blake_pi[i - 8];
            // These two words take the counter, which is the number of message bits so far.
            if (i == 12 || i == 13) v[i] ^= min(512 * block + 512, 1600u);
        }
        // Each round applies G to the four columns of the state, and then to its four diagonals.
        ROLLED for (uint round = 0; round < 14; round++)
            UNROLLED for (uint i = 0; i < 8; i++) {
                uint pair = blake_sigma[round % 10] >> 8 * i, x = pair & 15, y = pair >> 4 & 15;
                uint slant = i / 4, b = 4 + (i + slant) % 4, c = 8 + (i + 2 * slant) % 4;
                uint d = 12 + (i + 3 * slant) % 4;
                blake_half_g(v, i % 4, b, c, d, m[x] ^ blake_pi[y], (uint2)(16, 12));
                blake_half_g(v, i % 4, b, c, d, m[y] ^ blake_pi[x], (uint2)(8, 7));
            }
        UNROLLED for (int i = 0; i < 8; i++) h[i] ^= v[i] ^ v[i + 8];
    }
    UNROLLED for (int i = 0; i < 4; i++)
        out[i] = upsample(swap_bytes(h[2 * i + 1]), swap_bytes(h[2 * i]));
}
