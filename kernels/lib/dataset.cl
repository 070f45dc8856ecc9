// How a search reads a dataset of several GiB at random.
//
// A device allows no single buffer as large as its memory, so the dataset is split into PARTS
// buffers, of which all but the last hold PART_VECTORS vectors of 16 bytes. The host defines
// PART_PARAMETERS, which declares them as a kernel's parameters, and PART_NAMES, which lists them.

typedef __global const uint4 *part;

// A modulus stands for a divisor d. It holds -d, and the whole part of 2^32 / d.
INLINE uint divisor_of(uint2 modulus) { return -modulus.x; }

// Returns x mod d without dividing.
INLINE uint remainder_of(uint x, uint2 modulus)
{
    uint rest = x + mul_hi(x, modulus.y) * modulus.x;  // The quotient is at most one too small.
    return min(rest, rest + modulus.x);
}

#ifdef PARTS
// Vectors are counted in 32 bits, although byte offsets need more.
INLINE part locate(const part parts[PARTS], uint vector)
{
    part address = parts[0] + vector;
    UNROLLED for (uint i = 1; i < PARTS; i++)
        if (vector >= i * PART_VECTORS) address = parts[i] + (vector - i * PART_VECTORS);
    return address;
}

INLINE uint4 read_dataset(const part parts[PARTS], uint vector)
{
    part address = locate(parts, vector);
#if NVIDIA >= 7  // A vector is unlikely to be read again, so it is kept out of the nearest cache.
    uint4 v;
    asm volatile("ld.global.nc.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) : "l"(address));
    return v;
#else
    return *address;
#endif
}
#endif
