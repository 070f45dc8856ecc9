"""The sixteen permutations in which cn/gpu takes a line's four rows, and the seed of each."""

_ORDERS = "0123 0231 0312 0321 1023 1230 1302 1320 2103 2031 2310 2301 3120 3201 3012 3021"
_IN_128THS = (172, 164, 174, 175, 183, 179, 177, 167, 181, 163, 161, 165, 169, 173, 171, 187)

SEEDS = {order: seed / 128 for order, seed in zip(_ORDERS.split(), _IN_128THS, strict=True)}
