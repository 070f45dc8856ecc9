// How the members of a team, which is TEAM neighbouring work-items, pass words to one another.
//
// A team that is known to lie within one warp, wavefront or sub-group uses shuffles, so no other
// team waits for it. Elsewhere words go through local memory. Every work-item of the group must
// make each call.

#include "lib/shuffle.cl"

#define MEMBER ((uint)get_local_id(0) % TEAM)
#define FIRST_MEMBER ((uint)get_local_id(0) - MEMBER)
#define MOST_BROADCAST 8

// Successive broadcasts use alternate halves of a team's board, so that each needs one barrier.
typedef struct {
    uint words[2][MOST_BROADCAST];
} board;

// Makes what each member has written to local memory visible to the others.
INLINE void team_barrier(void)
{
#if NVIDIA >= 5
    asm volatile("bar.warp.sync 0xffffffff;" ::: "memory");
#else
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}

// Replaces every member's `count` words by those of the member `from`. `turn` must be odd and even
// in turn, unless there is a team_barrier between two calls.
INLINE void broadcast(uint words[], uint count, uint from, uint turn, __local board *boards)
{
#if NVIDIA >= 5
    UNROLLED for (uint i = 0; i < count; i++)
        asm volatile("shfl.sync.idx.b32 %0, %0, %1, %2, 0xffffffff;"
                     : "+r"(words[i]) : "r"(from), "r"((32 - TEAM) << 8 | 31));
#elif defined(HAS_SHUFFLE)
    UNROLLED for (uint i = 0; i < count; i++) words[i] = shuffle_word(words[i], from);
#else
    __local uint *posted = boards[get_local_id(0) / TEAM].words[turn % 2];
    if (MEMBER == from) UNROLLED for (uint i = 0; i < count; i++) posted[i] = words[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (uint i = 0; i < count; i++) words[i] = posted[i];
#endif
}
