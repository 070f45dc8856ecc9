// How a kernel reaches scratchpads that are spread over several buffers.
//
// A device allows no single buffer as large as its memory, so the host passes up to eight. BUFFERS
// declares them as a kernel's parameters, and BUFFER(n) selects one.

#define BUFFERS(type)                                                           \
    __global type *p0, __global type *p1, __global type *p2, __global type *p3, \
    __global type *p4, __global type *p5, __global type *p6, __global type *p7

#define BUFFER(n)                                                \
    ((n) == 0 ? p0 : (n) == 1 ? p1 : (n) == 2 ? p2 : (n) == 3 ? p3 \
   : (n) == 4 ? p4 : (n) == 5 ? p5 : (n) == 6 ? p6 : p7)
