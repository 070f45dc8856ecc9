// Shuffles within a team of TEAM neighbouring work-items, on AMD's and Intel's GPUs.
//
// Where HAS_SHUFFLE is defined, shuffle_word returns the x of the team's member `from`.

#if defined(__AMDGCN__) && !defined(__GFX6__) && !defined(__GFX7__)
#define HAS_SHUFFLE

INLINE uint shuffle_word(uint x, uint from)
{
    // On RDNA this reaches only 32 lanes of a wavefront of 64, but a team lies within those.
    uint lane = __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
    return __builtin_amdgcn_ds_bpermute(4 * (lane / TEAM * TEAM + from), x);
}

#elif defined(GPU) && defined(cl_intel_subgroups) && defined(cl_intel_required_subgroup_size)
#if TEAM <= 8  // Intel's compiler chooses the size of a sub-group, which on a GPU is at least 8.
#define HAS_SHUFFLE

INLINE uint shuffle_word(uint x, uint from)
{
    return intel_sub_group_shuffle(x, get_sub_group_local_id() / TEAM * TEAM + from);
}
#endif
#endif
