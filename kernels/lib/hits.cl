// How a search reports nonces. The host defines HIT_CAPACITY.
//
// Only the top 32 bits of a digest are compared; the host hashes each hit again and judges it
// whole. Possible blocks have a list of their own, so that a flood of easy shares cannot crowd
// one out. The counts go on past the capacity, which tells the host how many were lost.

typedef struct {
    uint count;
    uint nonces[HIT_CAPACITY];
} hit_list;

// `tops` holds the top words of the digests of nonces first + index, first + index + 1, ...
// `limits` holds those of the share target and the network target. Launches are rounded up to
// whole work-groups, so nonces from first + count on are not ours to report.
INLINE void report_hits(__global hit_list *lists, uint2 limits, word tops,
                        uint first, uint index, uint count)
{
#if LANES > 1
    if (!any(tops <= limits.x)) return;
#endif
    lanes top = {tops};
    for (uint i = 0; i < LANES; i++) {
        if (top.lane[i] > limits.x || index + i >= count) continue;
        __global hit_list *list = lists + (top.lane[i] <= limits.y);
        uint slot = atomic_inc(&list->count);
        if (slot < HIT_CAPACITY) list->nonces[slot] = first + index + i;
    }
}

// Stores the first lane's big-endian words as the bytes of a digest.
INLINE void write_digest(__global uint *digest, const word state[8])
{
    UNROLLED for (int i = 0; i < 8; i++) {
        lanes bytes = {swap_bytes(state[i])};
        digest[i] = bytes.lane[0];
    }
}
