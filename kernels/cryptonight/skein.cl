// Skein-512 of 200 bytes, with 256 bits of output.

__constant uint skein_rotations[8 * 4] = {SKEIN_ROTATIONS};

#define SKEIN_FIRST 64
#define SKEIN_LAST 128

// Threefish, keyed by `h`, with the block fed forward.
INLINE void skein_block(ulong h[8], const ulong block[8], ulong position, ulong kind)
{
    ulong key[9], x[8], tweak[3] = {position, kind << 56, position ^ kind << 56};
    key[8] = 0x1bd11bdaa9fc1a22ul;
    UNROLLED for (int i = 0; i < 8; i++) key[8] ^= key[i] = h[i], x[i] = block[i];
    ROLLED for (uint round = 0;; round++) {
        if (round % 4 == 0) {
            uint n = round / 4;
            UNROLLED for (int i = 0; i < 8; i++) x[i] += key[(n + i) % 9];
            x[5] += tweak[n % 3], x[6] += tweak[(n + 1) % 3], x[7] += n;
        }
        if (round == 72) break;
        ulong mixed[8];
        UNROLLED for (int i = 0; i < 8; i += 2) {
            mixed[i] = x[i] + x[i + 1];
            mixed[i + 1] = mixed[i] ^ rotl_wide(x[i + 1], skein_rotations[round % 8 * 4 + i / 2]);
        }
        UNROLLED for (int i = 0; i < 8; i++) x[i] = mixed[0x30567412 >> 4 * i & 7];
    }
    UNROLLED for (int i = 0; i < 8; i++) h[i] = x[i] ^ block[i];
}

INLINE void skein512_256(const ulong message[32], ulong out[4])
{
    ulong h[8] = {0}, configuration[8] = {0x133414853ul, 256}, counter[8] = {0};
    skein_block(h, configuration, 32, 4 | SKEIN_FIRST | SKEIN_LAST);
    ROLLED for (uint block = 0; block < 4; block++) {
        uint kind = 48 | (block == 0 ? SKEIN_FIRST : block == 3 ? SKEIN_LAST : 0);
        skein_block(h, message + 8 * block, min(64 * block + 64, 200u), kind);
    }
    skein_block(h, counter, 8, 63 | SKEIN_FIRST | SKEIN_LAST);
    UNROLLED for (int i = 0; i < 4; i++) out[i] = h[i];
}
