// The search of Autolykos v2 (`hitForVersion2ForMessage` in Ergo's AutolykosPowScheme.scala).
//
// Each work-item hashes one nonce, whose 33 rows it reads from the table if the host defines PARTS,
// and otherwise computes. On a GPU the rate of random reads sets the speed. Some work-items compute
// BLAKE2b while the others wait for their rows, so that work is hidden.

#include "autolykos/row.cl"
#include "lib/hits.cl"
#include "lib/header_hash.cl"
#include "lib/dataset.cl"

#define ROWS_SUMMED 32

#ifdef PARTS
#define TABLE_PARAMETERS PART_PARAMETERS
#define ROW(index) (*(__global const uint8 *)locate(parts, 2 * (index)))
#else
#define TABLE_PARAMETERS uint height
#define ROW(index) compute_row(index, height)
#endif

// Index k is the four bytes of the seed from byte k on. EACH_WORD rotates the seed by four bytes
// in each pass, so that INDEX needs to read only its start.
#define INDEX(byte) remainder_of(upsample(seed.s0, seed.s1) >> (32 - 8 * (byte)), rows)
#define EACH_WORD ROLLED for (int word = 0; word < ROWS_SUMMED / 4; word++, seed = seed.s12345670)

INLINE void hash_block(ulong h[8], const ulong m[16], uint length)
{
    blake2b_start(h);
    blake2b_compress(h, m, length, true);
}

// Hashes the first row, without its dropped byte, and then the five words of the input.
INLINE uint8 make_seed(uint8 row, const ulong input[16])
{
    ulong h[8], joined[10] = {0}, m[16] = {0};
    message_words(joined, row);
    UNROLLED for (int i = 0; i < 5; i++) joined[4 + i] = input[i];
    UNROLLED for (int i = 0; i < 9; i++) m[i] = joined[i] >> 8 | joined[i + 1] << 56;
    hash_block(h, m, 71);
    return big_endian_words(h);
}

// Carries between the sums of the rows' eight columns, which makes them one 256-bit number.
INLINE uint8 carry(ulong8 columns)
{
    ulong c[8] = {SPREAD8(columns)};
    UNROLLED for (int i = 7; i > 0; i--) c[i - 1] += c[i] >> 32;
    return convert_uint8((ulong8)(c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7]));
}

#if NVIDIA >= 7 && defined(PARTS)
#define IN_PAIRS

INLINE uint from_neighbour(uint x)
{
    asm volatile("shfl.sync.bfly.b32 %0, %0, 1, 31, 0xffffffff;" : "+r"(x));
    return x;
}

// Sums the columns of a seed's rows together with the neighbouring work-item. Each of the two reads
// one half of the rows of both, so that a row takes one request to the memory and not two.
INLINE ulong8 sum_in_pairs(uint8 seed, uint2 rows, const part parts[PARTS])
{
    uint odd = get_local_id(0) % 2;
    ulong4 of_even = 0, of_odd = 0;
    EACH_WORD UNROLLED for (int byte = 0; byte < 4; byte++) {
        uint own = INDEX(byte), other = from_neighbour(own);
        of_even += convert_ulong4(read_dataset(parts, 2 * (odd ? other : own) + odd));
        of_odd += convert_ulong4(read_dataset(parts, 2 * (odd ? own : other) + odd));
    }
    union { ulong4 columns; uint words[8]; } traded = {odd ? of_even : of_odd};
    UNROLLED for (int i = 0; i < 8; i++) traded.words[i] = from_neighbour(traded.words[i]);
    return odd ? (ulong8)(traded.columns, of_odd) : (ulong8)(of_even, traded.columns);
}
#endif

KERNEL void search(SEARCH_PARAMETERS, uint2 rows, TABLE_PARAMETERS)
{
#ifdef PARTS
    const part parts[PARTS] = {PART_NAMES};
#else
    if (get_global_id(0) >= count) return;
#endif
    ulong4 message = as_ulong4(header_hash);
    ulong nonce = upsample(swap_bytes(first + get_global_id(0)), swap_bytes(upper));
    ulong h[8], input[16] = {message.s0, message.s1, message.s2, message.s3, nonce};
    hash_block(h, input, 40);
    uint8 first_hash = big_endian_words(h);
    uint first_index = upsample(first_hash.s6, first_hash.s7) % divisor_of(rows);
    uint8 seed = make_seed(ROW(first_index), input);

#ifdef IN_PAIRS
    ulong8 columns = sum_in_pairs(seed, rows, parts);
#else
    ulong8 columns = 0;
    EACH_WORD UNROLLED for (int byte = 0; byte < 4; byte++)
        columns += convert_ulong8(ROW(INDEX(byte)));
#endif

    ulong sum[16] = {0};
    message_words(sum, carry(columns));
    hash_block(h, sum, 32);
    uint digest[8];
    UNROLLED for (int i = 0; i < 8; i++) digest[i] = h[i / 2] >> (i % 2 * 32);
    REPORT(digest);
}
