// Fills a stretch of one buffer of Autolykos's table.

#include "autolykos/row.cl"

// The buffer begins with the row `base`. The rows from `first` up to `end` are filled. A launch may
// have fewer work-items than rows, so that it leaves most of the device to a search.
KERNEL void fill(__global uint8 *buffer, uint base, uint first, uint end, uint height)
{
    ROLLED for (uint index = first + get_global_id(0); index < end; index += get_global_size(0))
        buffer[index - base] = compute_row(index, height);
}
