// WhirlpoolX takes the Whirlpool hash D (ISO/IEC 10118-3) of an 80-byte header, and folds it into
// 32 bytes: digest[i] = D[i] ^ D[i + 16].
//
// The host hashes the first 64 bytes and runs the key schedule, neither of which depends on the
// nonce. What is left is to encipher the second block: ten rounds of 64 table look-ups each, on a
// state of eight little-endian rows. The search needs only 500 of those 640 look-ups for a nonce.
// `precompute_rounds` does part of the first two rounds once for all nonces, and of the last round
// the compiler keeps only the two rows that make the digest's top word.

#include "lib/word.cl"
#include "lib/halves.cl"
#include "lib/hits.cl"

// NVIDIA's cards and CPUs get the round keys as kernel arguments. A card then needs the rounds
// unrolled, so that their keys have constant indices; on a CPU that only makes the build slower.
// Other GPUs would copy such arguments into registers and spill, so they get the keys in a buffer.
#if defined(GPU) && !defined(NVIDIA)
#define KEY_BUFFER
#endif
#ifdef NVIDIA
#define ROUND_LOOP UNROLLED
#else
#define ROUND_LOOP ROLLED
#endif

// A table entry has 64 bits, which some GPUs hold as two words.
#ifdef IN_HALVES
#define ENTRY uint2
#define AS_ROW(entry) as_ulong(entry)
#else
#define ENTRY ulong
#define AS_ROW(entry) entry
#endif

// Table look-ups limit the speed of this hash. Local memory serves 16 of them at once if they fall
// in different banks, so a GPU keeps 16 interleaved copies of the table, and each work-item reads
// its own.
#if GROUP > 1
#define COPIES 16
#define TABLE_SPACE __local
#else
#define COPIES 1
#define TABLE_SPACE __global
#endif
typedef TABLE_SPACE const ENTRY *table;

INLINE ENTRY look_up(table t, ulong row, int byte)
{
    uint half_row = byte < 4 ? (uint)row : (uint)(row >> 32);
    uint offset = byte_times(half_row, byte % 4, 8 * COPIES, get_local_id(0) % COPIES * 8);
    return *(table)((TABLE_SPACE const uchar *)t + offset);
}

#ifdef IN_HALVES
#define rotl_row rotl_halves
#else
INLINE ulong rotl_row(ulong x, uint bits) { return (x << bits) | (x >> (64 - bits)); }
#endif

// Each of these masks selects some of the state's 64 bytes, with bit 8 * row + byte for each. The
// nonce does not reach rows 1 to 4 in the first round.
#define ALL_BYTES (~0ul)
#define NONCE_BYTES 0xf000ul
#define ROWS_1_TO_4 0x000000ffffffff00ul

// Runs one round, or the part of it that comes from the input bytes in the mask `which`.
//
// Byte j of row i adds its table entry, rotated by j bytes, to row i + j. A round is the XOR of all
// such terms and the key, so it can be done in parts, each part's output being the next one's key.
// Rotating by four bytes is free, and Horner's rule shares each other rotation between two terms.
INLINE void whirlpool_round(table t, ulong out[8], const ulong in[8], const ulong key[8],
                            ulong which)
{
    ulong next[8];
    UNROLLED for (int i = 0; i < 8; i++) {
        ENTRY sum = 0;
        UNROLLED for (int j = 3; j >= 0; j--) {
            int near = (i - j) & 7, far = (i - j - 4) & 7;
            sum = rotl_row(sum, 8);
            if (which >> (8 * near + j) & 1) sum ^= look_up(t, in[near], j);
            if (which >> (8 * far + j + 4) & 1) sum ^= rotl_row(look_up(t, in[far], j + 4), 32);
        }
        next[i] = AS_ROW(sum) ^ key[i];
    }
    UNROLLED for (int i = 0; i < 8; i++) out[i] = next[i];
}

// A schedule holds everything that is the same for all nonces. keys[0] is the first round key XORed
// with the block, for a nonce of 0. With the nonce in place, that value is both the input of the
// first round and what Whirlpool XORs into the cipher's output.
typedef struct {
    ulong keys[11][8];
    ulong after_first[8], after_second[8];
#ifdef KEY_BUFFER
    __constant ulong *key_buffer;
#endif
} schedule;

// Computes the parts of the first two rounds that do not depend on the nonce.
INLINE void precompute_rounds(table t, __private schedule *s)
{
    whirlpool_round(t, s->after_first, s->keys[0], s->keys[1], ~NONCE_BYTES);
    whirlpool_round(t, s->after_second, s->after_first, s->keys[2], ROWS_1_TO_4);
}

INLINE void whirlpoolx(table t, __private const schedule *s, uint nonce, ulong digest[4])
{
    ulong start[8], state[8];
    UNROLLED for (int i = 0; i < 8; i++) start[i] = s->keys[0][i];
    start[1] ^= (ulong)nonce << 32;
    whirlpool_round(t, state, start, s->after_first, NONCE_BYTES);
    whirlpool_round(t, state, state, s->after_second, ~ROWS_1_TO_4);
#ifdef KEY_BUFFER
    ROUND_LOOP for (int round = 3; round < 10; round++) {
        ulong key[8];
        UNROLLED for (int i = 0; i < 8; i++) key[i] = s->key_buffer[8 * round + i];
        whirlpool_round(t, state, state, key, ALL_BYTES);
    }
#else
    ROUND_LOOP for (int round = 3; round < 10; round++)
        whirlpool_round(t, state, state, s->keys[round], ALL_BYTES);
#endif
    whirlpool_round(t, state, state, s->keys[10], ALL_BYTES);
    UNROLLED for (int i = 0; i < 4; i++)
        digest[i] = state[i] ^ start[i] ^ state[i + 2] ^ start[i + 2];
}

// Tries ROUNDS nonces in each work-item; ROUNDS is a tuning parameter, which the host defines.
// `entries` is the look-up table. The eleven keys are in `keys`, or in k0 to k10, two to each. With
// WHOLE_DIGEST defined, this writes the digest of nonce `first` to `whole` and reports no hits.
KERNEL void search(uint first, uint count, uint2 targets, __global hit_list *hits,
                   __global uint *whole, __global const ENTRY *entries,
#ifdef KEY_BUFFER
                   __constant ulong *keys)
#else
                   ulong16 k0, ulong16 k2, ulong16 k4, ulong16 k6, ulong16 k8, ulong8 k10)
#endif
{
#if COPIES > 1
    __local ENTRY t[256 * COPIES];
    for (uint i = get_local_id(0); i < 256 * COPIES; i += GROUP) t[i] = entries[i / COPIES];
    barrier(CLK_LOCAL_MEM_FENCE);
#else
    table t = entries;
#endif
#ifdef KEY_BUFFER
    schedule s;
    s.key_buffer = keys;
    UNROLLED for (int i = 0; i < 11 * 8; i++) s.keys[i / 8][i % 8] = keys[i];
#else
    schedule s = {{
        {SPREAD8(k0.lo)}, {SPREAD8(k0.hi)}, {SPREAD8(k2.lo)}, {SPREAD8(k2.hi)}, {SPREAD8(k4.lo)},
        {SPREAD8(k4.hi)}, {SPREAD8(k6.lo)}, {SPREAD8(k6.hi)}, {SPREAD8(k8.lo)}, {SPREAD8(k8.hi)},
        {SPREAD8(k10)},
    }};
#endif
    precompute_rounds(t, &s);

    ROLLED for (uint round = 0; round < ROUNDS; round++) {
        uint index = get_global_id(0) * ROUNDS + round;
        ulong digest[4];
        whirlpoolx(t, &s, first + index, digest);
#ifdef WHOLE_DIGEST
        if (index == 0) for (int i = 0; i < 8; i++) whole[i] = digest[i / 2] >> (i % 2 * 32);
#else
        report_hits(hits, targets, digest[3] >> 32, first, index, count);
#endif
    }
}
