// Derives items of the dataset from the cache (the Yellow Paper, appendix J.3).
//
// The host defines PARENTS. The file that includes this one defines ITEMS, the number of items
// that a work-item derives side by side, so that their waits for memory overlap.

typedef union {
    uint16 all;
    uint words[16];
} item;

INLINE void keccak_item(item *x)
{
    ulong state[25];
    keccak_start(state);
    keccak_finish(state, x->words, 16, x->words);
}

// `rows` is the number of rows in the cache, as a modulus for remainder_of.
INLINE void derive_items(item x[ITEMS], uint first, __global const uint16 *cache, uint2 rows)
{
    UNROLLED for (uint k = 0; k < ITEMS; k++) {
        x[k].all = cache[remainder_of(first + k, rows)];
        x[k].words[0] ^= first + k;
        keccak_item(&x[k]);
    }
    ROLLED for (uint j = 0; j < PARENTS; j += 16)
        UNROLLED for (uint w = 0; w < 16; w++)
            UNROLLED for (uint k = 0; k < ITEMS; k++) {
                uint parent = remainder_of(fnv((first + k) ^ (j + w), x[k].words[w]), rows);
                x[k].all = fnv(x[k].all, cache[parent]);
            }
    UNROLLED for (uint k = 0; k < ITEMS; k++) keccak_item(&x[k]);
}
