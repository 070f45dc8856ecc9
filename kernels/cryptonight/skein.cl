// Skein-512-256 (Ferguson and others, "The Skein Hash Function Family", version 1.3) of the
// 200-byte Keccak state. The host defines the rotation constants.

__constant uint skein_rotations[8 * 4] = {SKEIN_ROTATIONS};

// The top byte of a block's tweak holds one of these types, and these two flags.
#define SKEIN_CONFIGURATION 4
#define SKEIN_MESSAGE 48
#define SKEIN_OUTPUT 63
#define SKEIN_FIRST 64
#define SKEIN_LAST 128

// Runs one step of UBI: it encrypts the block with Threefish under the key `h`, and sets `h` to the
// result XORed with the block. `position` counts the bytes so far, including this block's.
INLINE void skein_block(ulong h[8], const ulong block[8], ulong position, ulong kind)
{
    ulong key[9], x[8], tweak[3] = {position, kind << 56, position ^ kind << 56};
    key[8] = 0x1bd11bdaa9fc1a22ul;
    UNROLLED for (int i = 0; i < 8; i++) key[8] ^= key[i] = h[i], x[i] = block[i];
    ROLLED for (uint round = 0;; round++) {
        // A subkey is added before every fourth round, and after the last.
        if (round % 4 == 0) {
            uint n = round / 4;
            UNROLLED for (int i = 0; i < 8; i++) x[i] += key[(n + i) % 9];
            x[5] += tweak[n % 3], x[6] += tweak[(n + 1) % 3], x[7] += n;
        }
        if (round == 72) break;

        // A round applies MIX to each pair of words, and then permutes the words.
        ulong mixed[8];
        UNROLLED for (int i = 0; i < 8; i += 2) {
            mixed[i] = x[i] + x[i + 1];
            mixed[i + 1] = mixed[i] ^ rotl64(x[i + 1], skein_rotations[round % 8 * 4 + i / 2]);
        }
        UNROLLED for (int i = 0; i < 8; i++) x[i] = mixed[0x30567412 >> 4 * i & 7];
    }
    UNROLLED for (int i = 0; i < 8; i++) h[i] = x[i] ^ block[i];
}

INLINE void skein512_256(const ulong message[32], ulong out[4])
{
    // The configuration holds the text "SHA3", the version 1, and the output's length in bits.
    ulong h[8] = {0}, configuration[8] = {0x133414853ul, 256}, counter[8] = {0};
    skein_block(h, configuration, 32, SKEIN_CONFIGURATION | SKEIN_FIRST | SKEIN_LAST);
    ROLLED for (uint block = 0; block < 4; block++) {
        uint kind = SKEIN_MESSAGE | (block == 0 ? SKEIN_FIRST : block == 3 ? SKEIN_LAST : 0);
        skein_block(h, message + 8 * block, min(64 * block + 64, 200u), kind);
    }
    skein_block(h, counter, 8, SKEIN_OUTPUT | SKEIN_FIRST | SKEIN_LAST);
    UNROLLED for (int i = 0; i < 4; i++) out[i] = h[i];
}
