// The AES round and key expansion (FIPS 197). A round uses a T-table in local memory, or x86's AES
// instruction where the host defines X86_AES.
//
// The host defines AES_TABLE, which is the first T-table; the other three are rotations of it. It
// also defines AES_COPIES, the number of interleaved copies to keep. With a copy for each bank of
// local memory, no work-item's look-up waits for another's.

__constant uint aes_constants[256] = {AES_TABLE};

typedef __local const uint *aes_table;

// Fills `space`, which must hold 256 * AES_COPIES words, with the copies of the table. Every
// work-item of the work-group must call this.
INLINE aes_table load_aes_table(__local uint *space)
{
    for (uint i = get_local_id(0); i < 256 * AES_COPIES; i += GROUP)
        space[i] = aes_constants[i / AES_COPIES];
    barrier(CLK_LOCAL_MEM_FENCE);
    return space;
}

// Returns what the byte in one row of a column adds to the output of MixColumns, after SubBytes.
INLINE uint aes_row(aes_table table, uint column, uint row)
{
    uint offset = byte_times(column, row, 4 * AES_COPIES, get_local_id(0) % AES_COPIES * 4);
    return rotl(*(aes_table)((__local const uchar *)table + offset), 8 * row);
}

// Returns one column after SubBytes, ShiftRows and MixColumns. Its rows 0 to 3 come from the input
// columns w, x, y and z.
INLINE uint aes_column(aes_table t, uint w, uint x, uint y, uint z)
{
    return aes_row(t, w, 0) ^ aes_row(t, x, 1) ^ aes_row(t, y, 2) ^ aes_row(t, z, 3);
}

INLINE uint4 aes_round(aes_table t, uint4 s, uint4 key)
{
#if X86_AES && __AVX__  // The SSE encoding of this instruction is slow among AVX instructions.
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

// The second byte of each T-table entry is the S-box's value.
INLINE uint aes_sbox(uint byte) { return aes_constants[byte & 255] >> 8 & 255; }

// Expands a 256-bit key into the first ten round keys of AES-256.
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
