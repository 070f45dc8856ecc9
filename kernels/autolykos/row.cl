// Computes a row of Autolykos's table, which is a hash of its index, the height and 8 KiB more.

#include "lib/word.cl"
#include "autolykos/blake2b.cl"

#define PADDING_WORDS 1024

// A row is a number of 31 bytes, given as eight words with the most significant first.
INLINE uint8 compute_row(uint index, uint height)
{
    ulong h[8], m[16];
    blake2b_start(h);
    ROLLED for (uint start = 0; start <= PADDING_WORDS; start += 16) {
        // After the first word come the numbers from 0 to 1023, each in eight big-endian bytes.
        bool is_last = start == PADDING_WORDS;
        uint kept = is_last ? 0 : ~0u;  // This mask clears all but one word of the last block.
        m[0] = start ? upsample(swap_bytes(start - 1), 0u)
                     : upsample(swap_bytes(height), swap_bytes(index));
        UNROLLED for (uint i = 1; i < 16; i++)
            m[i] = upsample((swap_bytes(start) | swap_bytes(i - 1)) & kept, 0u);
        blake2b_compress(h, m, 8 * (start + (is_last ? 1 : 16)), is_last);
    }
    uint8 row = big_endian_words(h);
    row.s0 &= 0xffffff;
    return row;
}
