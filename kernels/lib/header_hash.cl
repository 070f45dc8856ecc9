// What the searches share whose input is a 32-byte header hash and a 64-bit nonce.

// Every such search begins with these parameters. It hashes `count` nonces, whose lower halves
// count up from `first` and whose upper half is `upper`, and it writes out the digest of the first.
#define SEARCH_PARAMETERS                                           \
    uint first, uint count, uint2 targets, __global hit_list *hits, \
    __global uint *first_digest, uint8 header_hash, uint upper

// A digest is read as a big-endian number.
#define REPORT(digest)                                                                     \
    do {                                                                                   \
        if (get_global_id(0) == 0) write_digest(first_digest, digest);                     \
        report_hits(hits, targets, swap_bytes(digest[0]), first, get_global_id(0), count); \
    } while (0)
