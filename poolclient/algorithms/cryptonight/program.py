"""Generates cn/r's random program for a block height.

Random bytes propose instructions. A model of a CPU with three pipelined units keeps those that fit
into 45 cycles and that no optimiser could merge with the one before. A few more are then added,
until even an ASIC with any number of units would need 45 cycles.
"""

import functools
import itertools
from enum import IntEnum
from typing import NamedTuple

from poolclient.algorithms.cryptonight.blake import blake256

CYCLES = 45
UNITS = 3
SHORTEST, LONGEST = 60, 70
MOST_PROPOSALS, MOST_OVERRUNS = 256, 64
LONGEST_WAIT = 7
VARIABLES, LAST_REGISTER = 4, 8


class Operation(IntEnum):
    MUL = 0
    ADD = 1
    SUB = 2
    ROR = 3
    ROL = 4
    XOR = 5


class Instruction(NamedTuple):
    operation: Operation
    target: int
    source: int
    constant: int = 0


MUL, ADD, SUB, ROR, ROL, XOR = Operation
ROTATIONS = (ROR, ROL)
PROPOSED = (MUL, MUL, MUL, ADD, SUB, ROR, XOR, XOR)
CPU_CYCLES = {MUL: 3, ADD: 2, SUB: 1, ROR: 2, ROL: 2, XOR: 1}


class _RandomStream:
    """The pseudo-random bytes for one height, which come from hashing a seed with BLAKE-256."""

    def __init__(self, height: int) -> None:
        self._block, self._used = height.to_bytes(20, "little") + b"\xda" + bytes(11), 32

    def draw(self, size: int) -> int:
        if self._used + size > 32:
            self._block, self._used = blake256(self._block), 0
        self._used += size
        return int.from_bytes(self._block[self._used - size : self._used], "little")

    def propose(self) -> Instruction:
        byte = self.draw(1)
        operation, target, source = PROPOSED[byte & 7], byte >> 3 & 3, byte >> 5
        if operation is ROR and self.draw(1) >= 128:
            operation = ROL
        if operation in (ADD, SUB, XOR) and source == target:
            source = LAST_REGISTER
        return Instruction(operation, target, source)


class _Cpu:
    """The model CPU on which proposed instructions are scheduled."""

    def __init__(self) -> None:
        self.program: list[Instruction] = []
        self.ready = [0] * (LAST_REGISTER + 1)
        """The cycle at which each register's latest value becomes available."""
        self._busy: set[tuple[int, int]] = set()
        self._value = [*range(VARIABLES), *[-1] * 5]
        """Each register's value is identified by the index of the instruction that wrote it. The
        constant registers all share the identifier -1."""
        self._made_by = [(MUL, 0)] * VARIABLES

    def could_merge(self, wanted: Instruction) -> bool:
        """Tell whether an optimiser could merge `wanted` with the last write to its register."""
        last, last_source = self._made_by[wanted.target]
        if last in ROTATIONS and wanted.operation in ROTATIONS:
            return True
        repeats = (last, last_source) == (wanted.operation, self._value[wanted.source])
        return repeats and last is not MUL

    def first_slot(self, wanted: Instruction) -> tuple[int, int]:
        """Return the earliest cycle at which `wanted` can start, and the unit that would run it.

        Only unit 0 multiplies, and rotations cannot overlap. The cycle is CYCLES if no slot is
        free.
        """
        start = max(self.ready[wanted.target], self.ready[wanted.source])
        if wanted.operation in ROTATIONS:
            start = max(start, 2 * sum(done.operation in ROTATIONS for done in self.program))
        units = (0,) if wanted.operation is MUL else range(UNITS)[::-1]
        slots = itertools.product(range(start, CYCLES), units)
        free = (slot for slot in slots if not self._busy & self._occupied(wanted, *slot))
        return next(free, (CYCLES, 0))

    def issue(self, instruction: Instruction, cycle: int, unit: int) -> None:
        operation, target, source, _ = instruction
        self._busy |= self._occupied(instruction, cycle, unit)
        self.ready[target] = cycle + CPU_CYCLES[operation]
        self._made_by[target] = operation, self._value[source]
        self._value[target] = len(self.program)
        self.program.append(instruction)

    @staticmethod
    def _occupied(instruction: Instruction, cycle: int, unit: int) -> set[tuple[int, int]]:
        return {(cycle, unit), (cycle + (instruction.operation is ADD), unit)}


def _fit_to_cpu(stream: _RandomStream) -> list[Instruction]:
    """Draw instructions until the model CPU is full, and return those that it accepted."""
    cpu, overruns = _Cpu(), 0
    for _ in range(MOST_PROPOSALS):
        is_full = len(cpu.program) == SHORTEST or min(cpu.ready[:VARIABLES]) >= CYCLES
        if is_full or overruns == MOST_OVERRUNS:
            break
        wanted = stream.propose()
        cycle, unit = cpu.first_slot(wanted)
        if cpu.could_merge(wanted) or cycle > cpu.ready[wanted.target] + LONGEST_WAIT:
            continue
        if cycle + CPU_CYCLES[wanted.operation] > CYCLES:
            overruns += 1
        else:
            constant = stream.draw(4) if wanted.operation is ADD else 0
            cpu.issue(wanted._replace(constant=constant), cycle, unit)
    return cpu.program


def _depths(program: list[Instruction]) -> list[int]:
    """Return the cycle at which each variable register is ready on an ideal ASIC.

    That ASIC has unlimited units, and takes three cycles to multiply and one for anything else.
    """
    ready = [0] * (LAST_REGISTER + 1)
    for operation, target, source, _ in program:
        ready[target] = max(ready[target], ready[source]) + (3 if operation is MUL else 1)
    return ready[:VARIABLES]


@functools.lru_cache(maxsize=8)
def program_for(height: int) -> tuple[Instruction, ...]:
    stream = _RandomStream(height)
    while True:
        program, padding = _fit_to_cpu(stream), itertools.cycle((ROR, MUL, MUL))
        while len(program) < LONGEST and max(depths := _depths(program)) < CYCLES:
            earliest, latest = depths.index(min(depths)), depths.index(max(depths))
            program.append(Instruction(next(padding), earliest, latest))
        if len(program) >= SHORTEST and any(each.source == LAST_REGISTER for each in program):
            return tuple(program)
