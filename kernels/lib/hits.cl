// How a search reports nonces. The host defines HIT_CAPACITY.
//
// A hit is a nonce that probably meets the target: the host hashes each again, and compares the
// whole digest. Possible blocks have a list of their own, so that a flood of easy shares cannot
// crowd one out. The counts go on past the capacity, which tells the host how many hits were lost.

typedef struct {
    uint count;
    uint nonces[HIT_CAPACITY];
} hit_list;

INLINE void report_hit(__global hit_list *lists, bool maybe_block, uint nonce)
{
    __global hit_list *list = lists + (maybe_block ? 1 : 0);
    uint slot = atomic_inc(&list->count);
    if (slot < HIT_CAPACITY) list->nonces[slot] = nonce;
}

// Reports the nonce of each lane whose digest may meet the share target.
//
// `tops` holds the top 32 bits of the digests of nonces first + index, first + index + 1, ...
// `targets` holds the top 32 bits of the share target and of the network target. Launches are
// rounded up to whole work-groups, so nonces from first + count on are not ours to report.
INLINE void report_hits(__global hit_list *lists, uint2 targets, word tops,
                        uint first, uint index, uint count)
{
    if (!ANY(tops <= targets.x)) return;
    lanes top = {tops};
    for (uint i = 0; i < LANES; i++)
        if (top.lane[i] <= targets.x && index + i < count)
            report_hit(lists, top.lane[i] <= targets.y, first + index + i);
}

// Stores the digest that the first lane computed, for the host to read.
INLINE void write_digest(__global uint *out, const word digest[8])
{
    UNROLLED for (int i = 0; i < 8; i++) out[i] = ((lanes){digest[i]}).lane[0];
}
