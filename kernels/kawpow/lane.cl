// What each of a hash's 16 lanes does with its registers (EIP-1057).
//
// The host defines REGISTERS. The fields of a step are explained in algorithms/kawpow/program.py.

#define HASH_LANES 16
#define TABLE_WORDS 4096
#define FNV_BASIS 0x811c9dc5u

enum { TABLE, MATH, ENTRY };

typedef struct {
    uint kind, destination, a, b, operation, merge, rotation;
} program_step;

INLINE uint fnv1a(uint state, uint value) { return (state ^ value) * FNV_PRIME; }

// Fills a lane's registers from the generator KISS99.
INLINE void fill_registers(uint x[REGISTERS], const uint seed[2], uint lane)
{
    uint z = fnv1a(FNV_BASIS, seed[0]), w = fnv1a(z, seed[1]);
    uint j = fnv1a(w, lane), k = fnv1a(j, lane);
    UNROLLED for (int i = 0; i < REGISTERS; i++) {
        z = 36969 * (z & 0xffff) + (z >> 16);
        w = 18000 * (w & 0xffff) + (w >> 16);
        j ^= j << 17;
        j ^= j >> 13;
        j ^= j << 5;
        k = 69069 * k + 1234567;
        x[i] = (((z << 16) + w) ^ k) + j;
    }
}

INLINE uint fold_registers(const uint x[REGISTERS])
{
    uint folded = FNV_BASIS;
    UNROLLED for (int i = 0; i < REGISTERS; i++) folded = fnv1a(folded, x[i]);
    return folded;
}

// Rotates by the lowest five bits of `bits`.
INLINE uint rotate_left(uint x, uint bits)
{
#if NVIDIA >= 5
    asm("shf.l.wrap.b32 %0, %0, %0, %1;" : "+r"(x) : "r"(bits));
    return x;
#else
    return rotate(x, bits);
#endif
}

INLINE uint rotate_right(uint x, uint bits)
{
#if NVIDIA >= 5
    asm("shf.r.wrap.b32 %0, %0, %0, %1;" : "+r"(x) : "r"(bits));
    return x;
#else
    return rotate(x, -bits);
#endif
}

INLINE uint math(uint operation, uint a, uint b)
{
    switch (operation) {
    case 0: return a + b;
    case 1: return a * b;
    case 2: return mul_hi(a, b);
    case 3: return min(a, b);
    case 4: return rotate_left(a, b);
    case 5: return rotate_right(a, b);
    case 6: return a & b;
    case 7: return a | b;
    case 8: return a ^ b;
    case 9: return clz(a) + clz(b);
    default: return popcount(a) + popcount(b);
    }
}

#ifdef __AMDGCN__
// A shift and an addition are quicker than a multiplication, which takes four cycles. The empty
// assembly hides a value from the compiler, which would otherwise go back to multiplying.
INLINE uint times_33(uint x)
{
#ifdef __gfx803__
    uint shifted = x << 5;
    __asm__("" : "+v"(shifted));
    return shifted + x;
#else  // Later GPUs shift and add in one instruction.
    uint product = (x << 5) + x;
    __asm__("" : "+v"(product));
    return product;
#endif
}
#endif

INLINE uint merge(uint kind, uint a, uint b, uint rotation)
{
    switch (kind) {
#ifdef __AMDGCN__
    case 0: return times_33(a) + b;
    case 1: return times_33(a ^ b);
#else
    case 0: return a * 33 + b;
    case 1: return (a ^ b) * 33;
#endif
    case 2: return rotate_left(a, rotation) ^ b;
    default: return rotate_right(a, rotation) ^ b;
    }
}

// The file that includes this one defines TABLE_SPACE, the address space of the table.
INLINE void run_step(uint x[REGISTERS], program_step s, TABLE_SPACE const uint *table,
                     const uint entry[4])
{
    uint value = s.kind == TABLE ? table[x[s.a] % TABLE_WORDS]
               : s.kind == MATH  ? math(s.operation, x[s.a], x[s.b])
                                 : entry[s.a];
    x[s.destination] = merge(s.merge, x[s.destination], value, s.rotation);
}
