// Arithmetic on 64-bit numbers that are held as two words, the lower first.
//
// AMD's and Intel's GPUs have registers of 32 bits, and their compilers make slow code of a ulong's
// rotations. Written this way, each half of a rotation takes AMD's one instruction, v_alignbit.

#if defined(GPU) && !defined(NVIDIA)
#define IN_HALVES

INLINE uint2 rotr_halves(uint2 x, uint bits)
{
    uint2 in = bits & 32 ? x.yx : x;
    uint right = bits % 32, left = 32 - right;
    if (right == 0) return in;
    return (uint2)(in.x >> right | in.y << left, in.y >> right | in.x << left);
}

INLINE uint2 rotl_halves(uint2 x, uint bits) { return rotr_halves(x, 64 - bits); }

// Returns ~x & y.
INLINE uint2 and_not_halves(uint2 x, uint2 y)
{
#ifdef __AMDGCN__  // A bit-select does this in one instruction, which the compiler does not see.
    uint lower, upper;
    __asm__("v_bfi_b32 %0, %1, 0, %2" : "=v"(lower) : "v"(x.x), "v"(y.x));
    __asm__("v_bfi_b32 %0, %1, 0, %2" : "=v"(upper) : "v"(x.y), "v"(y.y));
    return (uint2)(lower, upper);
#else
    return ~x & y;
#endif
}
#endif
