// scrypt with r = 1 and p = 1 (RFC 7914), the 80-byte header being both password and salt.
//
// Three kernels run in turn over the same `states`: expand, romix (as often as it takes), finish.

// SHA-256 is a fiftieth of the work. Only a GPU needs it unrolled, to keep its words in registers.
#ifndef GPU
#define SHA256_ROLLED
#endif

#include "lib/word.cl"
#include "lib/hits.cl"
#include "lib/sha256.cl"

INLINE void quarter_round(word x[16], int a, int b, int c, int d)
{
    x[b] ^= rotl(x[a] + x[d], 7);
    x[c] ^= rotl(x[b] + x[a], 9);
    x[d] ^= rotl(x[c] + x[b], 13);
    x[a] ^= rotl(x[d] + x[c], 18);
}

// Of Salsa20.
INLINE void double_round(word x[16])
{
    quarter_round(x, 0, 4, 8, 12);  // Columns.
    quarter_round(x, 5, 9, 13, 1);
    quarter_round(x, 10, 14, 2, 6);
    quarter_round(x, 15, 3, 7, 11);
    quarter_round(x, 0, 1, 2, 3);  // Rows.
    quarter_round(x, 5, 6, 7, 4);
    quarter_round(x, 10, 11, 8, 9);
    quarter_round(x, 15, 12, 13, 14);
}

#include "lib/romix.cl"

// HMAC-SHA-256, as the states of its two hashes.
typedef struct {
    word inner[8], outer[8];
} hmac;

// Where they are saved once they have taken in the key, so that `finish` need not do that again.
#define INNER(state) ((state) + HANDED_ON)
#define OUTER(state) ((state) + HANDED_ON + 8 * GROUP)

INLINE void absorb_key(word state[8], const word key[8], uint pad)
{
    word w[16];
    UNROLLED for (int i = 0; i < 8; i++) w[i] = key[i] ^ pad, w[i + 8] = pad;
    sha256_start(state);
    sha256_compress(state, w);
}

// A header is longer than a block, so the key is its hash.
INLINE void hmac_start(__private hmac *mac, uint8 midstate, uint4 tail, word nonce)
{
    word key[8];
    sha256_header(key, midstate, tail, nonce);
    absorb_key(mac->inner, key, 0x36363636u);
    absorb_key(mac->outer, key, 0x5c5c5c5cu);
}

// Absorbs the last `count` words of a message of `size` bytes. The result is in `outer`.
INLINE void hmac_finish(__private hmac *mac, const word *last, int count, uint size)
{
    sha256_finish(mac->inner, last, count, 64 + size);
    sha256_finish(mac->outer, mac->inner, 8, 64 + 32);
}

// PBKDF2 of the header, to 128 bytes. `head` is the header's first block.
KERNEL void expand(__global word *states, uint first, uint8 midstate, uint4 tail, uint16 head)
{
    __global word *state = new_state(states);
    word nonce = counting_from(first + (uint)get_global_id(0) * LANES);
    hmac salted;
    hmac_start(&salted, midstate, tail, nonce);
    UNROLLED for (int i = 0; i < 8; i++)
        INNER(state)[i * GROUP] = salted.inner[i], OUTER(state)[i * GROUP] = salted.outer[i];
    word w[16] = {SPREAD16(head)};
    sha256_compress(salted.inner, w);

    ROLLED for (uint block = 0; block < 4; block++) {
        const word last[5] = {tail.s0, tail.s1, tail.s2, swap_bytes(nonce), block + 1};
        hmac mac = salted;
        hmac_finish(&mac, last, 5, 80 + 4);
        UNROLLED for (int i = 0; i < 8; i++)
            state[(8 * block + i) * GROUP] = swap_bytes(mac.outer[i]);
    }
}

// PBKDF2 of the mixed state, to 32 bytes. The digest of nonce `first` is also written out whole.
KERNEL void finish(__global const word *states, uint first, uint count, uint2 limits,
                   __global hit_list *hits, __global uint *digest)
{
    __global const word *state = STATE(states, get_group_id(0));
    uint index = get_global_id(0) * LANES;
    hmac mac;
    UNROLLED for (int i = 0; i < 8; i++)
        mac.inner[i] = INNER(state)[i * GROUP], mac.outer[i] = OUTER(state)[i * GROUP];

    ROLLED for (int block = 0; block < 2; block++) {
        word w[16];
        UNROLLED for (int i = 0; i < 16; i++) w[i] = swap_bytes(state[(16 * block + i) * GROUP]);
        sha256_compress(mac.inner, w);
    }
    const word one = 1;
    hmac_finish(&mac, &one, 1, 128 + 4);

    report_hits(hits, limits, swap_bytes(mac.outer[7]), first, index, count);
    if (index == 0) write_state(digest, mac.outer);
}
