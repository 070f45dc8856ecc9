// AES's round, by a table in local memory or by x86's instruction. The host defines AES_TABLE and
// AES_COPIES, and X86_AES where that instruction may be used.
//
// With a copy of the table for each bank of local memory, no work-item waits for another.

__constant uint aes_constants[256] = {AES_TABLE};

typedef __local const uint *aes_table;

// `space` holds 256 * AES_COPIES words.
INLINE aes_table load_aes_table(__local uint *space)
{
    for (uint i = get_local_id(0); i < 256 * AES_COPIES; i += GROUP)
        space[i] = aes_constants[i / AES_COPIES];
    barrier(CLK_LOCAL_MEM_FENCE);
    return space;
}

INLINE uint aes_row(aes_table table, uint column, uint row)
{
    uint offset = byte_times(column, row, 4 * AES_COPIES, get_local_id(0) % AES_COPIES * 4);
    return rotl(*(aes_table)((__local const uchar *)table + offset), 8 * row);
}

// A column after SubBytes, ShiftRows and MixColumns, from the columns that its rows come from.
INLINE uint aes_column(aes_table t, uint w, uint x, uint y, uint z)
{
    return aes_row(t, w, 0) ^ aes_row(t, x, 1) ^ aes_row(t, y, 2) ^ aes_row(t, z, 3);
}

INLINE uint4 aes_round(aes_table t, uint4 s, uint4 key)
{
#if X86_AES && __AVX__  // The older encoding is slow among AVX instructions.
    __asm__("vaesenc %2, %1, %0" : "=x"(s) : "x"(s), "x"(key));
    return s;
#elif X86_AES && __SSE2__
    __asm__("aesenc %1, %0" : "+x"(s) : "x"(key));
    return s;
#else
    return key ^ (uint4)(aes_column(t, s.x, s.y, s.z, s.w), aes_column(t, s.y, s.z, s.w, s.x),
                         aes_column(t, s.z, s.w, s.x, s.y), aes_column(t, s.w, s.x, s.y, s.z));
#endif
}

INLINE uint aes_sbox(uint byte) { return aes_constants[byte & 255] >> 8 & 255; }

// The first ten round keys of AES-256.
INLINE void aes_expand_key(__global uint keys[40], const uint key[8])
{
    UNROLLED for (uint i = 0; i < 8; i++) keys[i] = key[i];
    ROLLED for (uint i = 8; i < 40; i++) {
        uint w = keys[i - 1];
        if (i % 4 == 0)
            w = aes_sbox(w) | aes_sbox(w >> 8) << 8 | aes_sbox(w >> 16) << 16
              | aes_sbox(w >> 24) << 24;
        if (i % 8 == 0) w = rotr(w, 8) ^ 1u << (i / 8 - 1);
        keys[i] = keys[i - 8] ^ w;
    }
}
