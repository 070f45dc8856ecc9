// The first and last steps of CryptoNight (CryptoNote Standard 008): Keccak of the blob, and the
// finaliser that makes the digest. One build serves every variant, and its share of the time is
// negligible. The argument `is_cn_gpu` is set for cn/gpu, which starts its main loop at a different
// address and has no finaliser.

#include "cryptonight/hash.cl"
#include "lib/hits.cl"
#include "lib/keccak.cl"
#include "lib/aes.cl"
#include "cryptonight/blake.cl"
#include "cryptonight/groestl.cl"
#include "cryptonight/jh.cl"
#include "cryptonight/skein.cl"

#define BLOCK_LANES 17  // CryptoNight's Keccak absorbs this many 64-bit lanes in each block.

typedef struct {
    ulong lanes[3 * BLOCK_LANES];  // The host has added Keccak's padding, and zeroed the nonce.
    uint blocks, nonce_offset;
} blob;

// Returns lane `index` of the blob, with whatever part of the nonce falls in it. The nonce begins
// at byte `offset` of the blob, and may straddle two lanes.
INLINE ulong with_nonce(ulong lane, int index, int offset, ulong nonce)
{
    int bits = 8 * (offset - 8 * index);
    return lane ^ (bits <= -32 || bits >= 64 ? 0 : bits < 0 ? nonce >> -bits : nonce << bits);
}

// Hashes the blob with Keccak, with a different nonce in each work-item.
KERNEL void absorb(__global hash *hashes, STRUCT_ARGUMENT(blob, input), uint first_nonce,
                   uint is_cn_gpu)
{
    __global hash *own = hashes + get_global_id(0);
    uint nonce = first_nonce + get_global_id(0);
    ulong s[25], tweak = 0;
    keccak_start(s);
    ROLLED for (uint block = 0; block < FIELD(input, blocks); block++) {
        UNROLLED for (int i = 0; i < BLOCK_LANES; i++) {
            int at = BLOCK_LANES * block + i;
            s[i] ^= with_nonce(FIELD(input, lanes)[at], at, FIELD(input, nonce_offset), nonce);
        }
        // Variant 1's tweak is made from bytes 35 to 42 of the blob.
        if (block == 0) tweak = s[4] >> 24 | s[5] << 40;
        keccak_f(s);
    }

    // Everything that the later kernels start from is derived from the Keccak state.
    uint w[16];
    UNROLLED for (int i = 0; i < 25; i++) own->state[i] = s[i];
    UNROLLED for (int i = 0; i < 16; i++) w[i] = s[i / 2] >> i % 2 * 32;
    UNROLLED for (int i = 0; i < 8; i++)
        own->text[i] = as_uint4((ulong2)(s[8 + 2 * i], s[9 + 2 * i]));
    aes_expand_key((__global uint *)own->explode_keys, w);
    aes_expand_key((__global uint *)own->implode_keys, w + 8);
    own->state[25] = tweak ^ s[24];
    own->a = (ulong2)(s[0] ^ s[4], s[1] ^ s[5]);
    own->b = (ulong2)(s[2] ^ s[6], s[3] ^ s[7]);
    own->b1 = (ulong2)(s[8] ^ s[10], s[9] ^ s[11]);
    own->extra = as_uint4((ulong2)(s[12], s[13]));
    own->address = is_cn_gpu ? w[0] >> 8 : w[0] ^ w[8];
}

// Permutes the state once more, makes the digest from it, and reports the hits. It also writes out
// the whole digest of nonce `first_nonce`.
KERNEL void finish(__global const hash *hashes, uint first_nonce, uint is_cn_gpu, uint count,
                   uint2 targets, __global hit_list *hits, __global uint *first_digest)
{
    ulong s[25], m[32], out[4];
    UNROLLED for (int i = 0; i < 25; i++) s[i] = hashes[get_global_id(0)].state[i];
    keccak_f(s);
    UNROLLED for (int i = 0; i < 32; i++) m[i] = i < 25 ? s[i] : 0;

    // The state's lowest two bits choose the finaliser; cn/gpu has none. Each finaliser takes the
    // state's 200 bytes as four 64-byte blocks, and adds its own padding.
    if (is_cn_gpu) UNROLLED for (int i = 0; i < 4; i++) out[i] = s[i];
    else if (s[0] % 4 == 0) blake256(m, out);
    else if (s[0] % 4 == 1) groestl256(m, out);
    else if (s[0] % 4 == 2) jh256(m, out);
    else skein512_256(m, out);

    uint digest[8];
    UNROLLED for (int i = 0; i < 8; i++) digest[i] = out[i / 2] >> i % 2 * 32;
    report_hits(hits, targets, digest[7], first_nonce, get_global_id(0), count);
    if (get_global_id(0) == 0) write_digest(first_digest, digest);
}
