// What all the kernels of Ethash and KawPow include.

#include "lib/word.cl"
#include "lib/hits.cl"
#include "lib/keccak.cl"
#include "lib/dataset.cl"

#define FNV_PRIME 0x01000193u
#define fnv(a, b) ((a) * FNV_PRIME ^ (b))

// Every search begins with these parameters. It hashes `count` nonces, whose lower halves count up
// from `first` and whose upper half is `upper`, and writes out the digest of the first.
#define SEARCH_PARAMETERS                                                                  \
    uint first, uint count, uint2 targets, __global hit_list *hits, __global uint *first_digest, \
    uint8 header_hash, uint upper

// A digest is read as a big-endian number.
#define REPORT(digest)                                                                   \
    do {                                                                                 \
        if (get_global_id(0) == 0) write_digest(first_digest, digest);                   \
        report_hits(hits, targets, swap_bytes(digest[0]), first, get_global_id(0), count); \
    } while (0)
