// The 32-bit word that hashes are written in, and the macros that every kernel uses.
//
// On a GPU a work-item computes one hash, and a word is a uint. On a CPU it computes LANES hashes
// at once, one in each lane of a vector. The same source serves both.
//
// The host always defines LANES, and GROUP, which is the work-group size. It defines these where
// they apply:
//
//   GPU               The device is a GPU.
//   NVIDIA            The GPU is NVIDIA's, and the value is its major compute capability.
//   NATIVE            Clang compiles straight for this CPU, so built-ins and assembly may be used.
//   X86_AES, X86_SHA  The CPU has x86's AES instructions, or its SHA instructions.

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)

#if LANES == 1
typedef uint word;
#define ANY(condition) (condition)
#else
typedef PASTE(uint, LANES) word;
#define ANY(condition) any(condition)
#endif

// This union gives access to the lanes of a word one at a time.
typedef union {
    word all;
    uint lane[LANES];
} lanes;

// These macros list the elements of a vector, so that a kernel's argument can initialise an array.
#define SPREAD8(v) v.s0, v.s1, v.s2, v.s3, v.s4, v.s5, v.s6, v.s7
#define SPREAD16(v) SPREAD8(v), v.s8, v.s9, v.sa, v.sb, v.sc, v.sd, v.se, v.sf

#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1), vec_type_hint(word)))

// Returns a word whose lanes hold first, first + 1, and so on.
INLINE word counting_from(uint first)
{
    lanes numbers;
    UNROLLED for (uint i = 0; i < LANES; i++) numbers.lane[i] = i;
    return numbers.all + first;
}

INLINE word rotl(word x, uint bits) { return (x << bits) | (x >> (32 - bits)); }
INLINE word rotr(word x, uint bits) { return rotl(x, 32 - bits); }
INLINE word swap_bytes(word x) { return rotl(x & 0x00ff00ffu, 24) | rotl(x & 0xff00ff00u, 8); }

// Most of AMD's RDNA cards have a dot product of bytes. A compiler that is new enough to name their
// generation also knows which of them do.
#if __GFX10__ || __GFX11__ || __GFX12__
#if __has_builtin(__builtin_amdgcn_udot4)
#define AMD_DOT_PRODUCT
#endif
#endif

// Returns one byte of x, times `scale`, plus `offset`, which is how a table look-up finds its
// address. The scale must be under 256.
INLINE uint byte_times(uint x, uint byte, uint scale, uint offset)
{
#if NVIDIA >= 7  // A dot product does this in one instruction, on a unit that is otherwise idle.
    asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(offset) : "r"(x), "r"(scale << 8 * byte));
    return offset;
#elif defined(AMD_DOT_PRODUCT)
    return __builtin_amdgcn_udot4(x, scale << 8 * byte, offset, false);
#else
    return (x >> 8 * byte & 255) * scale + offset;
#endif
}
