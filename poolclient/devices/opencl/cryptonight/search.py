"""Takes batches of hashes through explode, the main loop and implode, a launch at a time.

The three stages run at very different speeds, so each learns a pace of its own. On a CPU, explode
and implode can be over before the next launch is queued, and then ride with the main loop's.
"""

import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyopencl as cl

from poolclient.algorithms.cryptonight import NONCE_OFFSET, keccak, program, variant_of
from poolclient.algorithms.cryptonight.variants import CHUNK, LINE, STIRS, Rule, Variant
from poolclient.core.algorithm import Algorithm
from poolclient.core.job import Message, Work
from poolclient.devices.opencl.buffers import allocate, as_arguments, take_what_is_free
from poolclient.devices.opencl.chacha import KECCAK
from poolclient.devices.opencl.cryptonight import constants
from poolclient.devices.opencl.cryptonight.batch import Batch, dials_for, plan_batch
from poolclient.devices.opencl.hardware import Hardware
from poolclient.devices.opencl.pages import allocate_scratchpads
from poolclient.devices.opencl.search import (
    LEASE_SECONDS,
    Argument,
    Launch,
    Pace,
    Search,
    Words,
    ceil_div,
    limits_of,
    words,
)

STATE_SIZE = 736
"""Of the kernels' struct `hash`."""
CELL = 16
TABLE_SIZE = 1024
BANKS = 32
LINES_GROUP = 256
WALK = 1
"""The main loop's place among the stages."""
BRIEF = 0.3
"""Of a launch."""


@dataclass(frozen=True)
class _Stage:
    kernel: cl.Kernel
    team: int
    """Work-items to a hash."""
    group: int
    pace: Pace
    lanes: int = 1
    """Hashes to a work-item."""


def _blob_argument(message: Message) -> Words:
    padded = keccak.pad(message.data)
    fields = struct.pack("<408s2I", padded, len(padded) // keccak.RATE, message.nonce_offset)
    return np.frombuffer(fields, np.uint32)


def _program_argument(height: int | None) -> Words:
    code = () if height is None else program.program_for(height)
    argument = np.zeros((program.LONGEST + 1, 4), np.uint32)
    argument[: len(code)] = np.reshape(code, (-1, 4))
    argument[-1, 0] = len(code)
    return argument


class CryptoNightSearch(Search):
    def __init__(self, context: cl.Context, hardware: Hardware, algorithm: Algorithm) -> None:
        super().__init__(context, hardware)
        self._algorithm, variant = algorithm, variant_of(algorithm)
        self._floats = Rule.FLOATS in variant.rules
        take_what_is_free(hardware, partial(plan_batch, variant=variant), self._allocate)

        ends = self._build("ends", self._batch.group, {**KECCAK, **constants.FINALISERS})
        self._absorb, self._finish = cl.Kernel(ends, "absorb"), cl.Kernel(ends, "finish")
        explode, implode = self._line_stages(variant)
        walk = self._float_stages() if self._floats else (explode, self._walk_stage(variant))
        self._stages = (*walk, implode)

    @property
    def layout(self) -> str:
        return str(self._batch)

    @property
    def dials(self) -> dict[str, tuple[int, ...]]:
        return dials_for(self.hardware, variant_of(self._algorithm))

    @property
    def lease_size(self) -> int:
        launches = sum(self._launches_for(self._lengths(variant_of(self._algorithm))))
        seconds = launches * self.hardware.launch_seconds
        return self._batch.hashes * max(1, round(LEASE_SECONDS / seconds))

    def launches(self, work: Work) -> Iterator[Launch]:
        """`work` may be at any height, or in miniature."""
        for start in range(0, len(work.nonces), self._batch.hashes):
            yield from self._hash(work, work.nonces[start : start + self._batch.hashes])

    def digest(self, data: bytes) -> bytes:
        return self.digest_at(self._algorithm, Message(data, NONCE_OFFSET), nonce=0)

    def _hash(self, work: Work, nonces: range) -> Iterator[Launch]:
        variant, group = variant_of(work.algorithm), self._batch.group
        lanes, left = self._batch.lanes, self._lengths(variant)
        groups = lanes * ceil_div(len(nonces), group * lanes)
        shape = [words(n) for n in (variant.size // CELL, variant.mask, self._batch.per_buffer)]
        code = () if self._floats else (_program_argument(work.algorithm.height),)
        # A thin batch runs faster than a full one, and would set a pace that the next cannot keep.
        telling = len(nonces) == self._batch.hashes and not work.algorithm.miniature

        inputs = _blob_argument(work.message), words(nonces.start), words(self._floats)
        self.enqueue(self._absorb, groups, group, self._states, *inputs)
        riders = self._riders(left)
        done = reported = 0.0
        first = None
        for index, stage in enumerate(self._stages):
            start, teams = 0, groups * group * stage.team // (stage.group * stage.lanes)
            while left[index]:
                steps = ceil_div(left[index], ceil_div(left[index], max(int(stage.pace.effort), 1)))
                done += (1 - done) * steps / stage.pace.effort / sum(self._launches_for(left))
                span = words(start), words(start + steps)
                arguments: list[Argument] = [self._states, *span, *shape, *self._pads]
                arguments += code * (index == WALK)
                last = self.enqueue(stage.kernel, teams, stage.group, *arguments)
                first, start, hit_lists = first or last, start + steps, None
                left[index] -= steps
                if index not in riders:
                    pace, effort = stage.pace, steps if telling else 0
                if not any(left):
                    (last, hit_lists), done = self._end(work, nonces, groups), 1.0
                    effort = effort if index in riders else 0
                elif index in riders or (not left[index] and index + 1 in riders):
                    continue
                yield Launch(
                    first, last, pace, effort, len(nonces) * (done - reported), hit_lists, done
                )
                first, reported = None, done

    def _riders(self, lengths: list[int]) -> set[int]:
        brief = {index for index, n in enumerate(self._launches_for(lengths)) if n < BRIEF}
        return set() if self.hardware.is_gpu else brief - {WALK}

    def _end(self, work: Work, nonces: range, groups: int) -> tuple[cl.Event, Words]:
        inputs = words(nonces.start), words(self._floats), words(len(nonces)), limits_of(work)
        outputs = self.hits_buffer, self.digest_buffer
        self.clear_hits()
        self.enqueue(self._finish, groups, self._batch.group, self._states, *inputs, *outputs)
        return self.fetch_hits()

    def _lengths(self, variant: Variant) -> list[int]:
        """The positions in each stage."""
        lines = variant.size // LINE
        return [
            ceil_div(variant.size // CHUNK, self._stages[0].team) if self._floats else lines,
            variant.passes,
            2 * lines + STIRS if Rule.MIX in variant.rules else lines,
        ]

    def _launches_for(self, lengths: list[int]) -> list[float]:
        return [n / stage.pace.effort for n, stage in zip(lengths, self._stages, strict=True)]

    def _allocate(self, batch: Batch) -> None:
        (self._states,) = allocate(self.queue, [STATE_SIZE * batch.hashes])
        pads = allocate_scratchpads(self.queue, self.hardware, batch.buffer_sizes)
        self._batch, self._pads = batch, as_arguments(pads)

    def _build(self, name: str, group: int, defines: Mapping[str, object]) -> cl.Program:
        shape = {"GROUP": group, "LANES": 1}
        return self.build(f"cryptonight/{name}.cl", {**shape, **constants.AES, **defines})

    def _line_stages(self, variant: Variant) -> tuple[_Stage, _Stage]:
        is_gpu = self.hardware.is_gpu
        team, group = (8, min(LINES_GROUP, self.hardware.largest_group)) if is_gpu else (1, 1)
        mix = int(Rule.MIX in variant.rules)
        has_room = self.hardware.local_memory > BANKS * TABLE_SIZE + CELL * group
        copies = (BANKS if has_room else BANKS // 2) if is_gpu else 1
        built = self._build("lines", group, {"TEAM": team, "MIX": mix, "AES_COPIES": copies})
        # An implode that fits one launch is never timed. A CPU's takes as long as its explode.
        pace = Pace(256)
        return (
            _Stage(cl.Kernel(built, "explode"), team, group, pace),
            _Stage(cl.Kernel(built, "implode"), team, group, Pace(256) if is_gpu else pace),
        )

    def _walk_stage(self, variant: Variant) -> _Stage:
        rules = {str(rule.name): int(rule in variant.rules) for rule in Rule}
        group, lanes = self._batch.group, self._batch.lanes
        sizes = {"LONGEST_PROGRAM": program.LONGEST, "WALKERS": lanes}
        built = self._build("walk", group, rules | sizes)
        return _Stage(cl.Kernel(built, "walk"), 1, group, Pace(2048), lanes)

    def _float_stages(self) -> tuple[_Stage, _Stage]:
        team, group = 16 if self.hardware.is_gpu else 1, self._batch.group
        defines = {"TEAM": team, **KECCAK, **constants.FLOATS}
        built = self._build("floats", group, defines)
        return (
            _Stage(cl.Kernel(built, "explode"), team, group, Pace(16)),
            _Stage(cl.Kernel(built, "walk"), team, group, Pace(128)),
        )
