// Fills a stretch of one buffer of the dataset, with an item for each work-item.

#include "dag/common.cl"
#define ITEMS 1
#include "dag/items.cl"

// The buffer begins with the item `base`. The items from `first` up to `end` are filled.
KERNEL void fill(__global uint16 *buffer, uint base, uint first, uint end,
                 __global const uint16 *cache, uint2 rows)
{
    uint number = first + get_global_id(0);
    if (number >= end) return;
    item x[ITEMS];
    derive_items(x, number, cache, rows);
    buffer[number - base] = x[0].all;
}
