"""Takes batches of hashes through explode, the main loop and implode, a launch at a time.

The three stages run at very different speeds, so each learns an intensity of its own. On a CPU,
explode and implode can be over before the next launch is queued. Such a stage is fused with the
main loop, which means that it shares a launch with the neighbouring part of it.
"""

import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np
import pyopencl as cl

from poolclient.algorithms.common import keccak
from poolclient.algorithms.common.opencl.keccak import KECCAK
from poolclient.algorithms.cryptonight import NONCE_OFFSET, CryptoNightAlgorithm, program
from poolclient.algorithms.cryptonight.opencl import constants
from poolclient.algorithms.cryptonight.opencl.batch import Batch, parameters_for, plan_batch
from poolclient.algorithms.cryptonight.variants import CHUNK, LINE, STIRS, Rule, Variant
from poolclient.model.algorithm import Algorithm
from poolclient.model.job import Header, Work
from poolclient.opencl.buffers import allocate, as_arguments, take_what_is_free
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.pages import allocate_scratchpads
from poolclient.opencl.search import (
    LEASE_SECONDS,
    Argument,
    Intensity,
    Launch,
    Search,
    Words,
    ceil_div,
    screens_of,
    words,
)

STATE_SIZE = 736
"""Of the kernels' struct `hash`."""
CELL = 16
TABLE_SIZE = 1024
BANKS = 32
LINES_GROUP = 256
MAIN_LOOP = 1
"""The main loop's place among the stages."""
BRIEF = 0.3
"""On a CPU, a stage that takes less than this fraction of a launch is fused."""


@dataclass(frozen=True)
class _Stage:
    kernel: cl.Kernel
    team: int
    """Work-items to a hash."""
    group: int
    intensity: Intensity
    lanes: int = 1
    """Hashes to a work-item."""


@dataclass(frozen=True)
class _Step:
    """One run of a stage's kernel, which takes every hash of a batch through some positions."""

    stage: int
    span: range
    batch_done: float
    """How far the batch is, from 0 to 1, once this step has finished."""


def _algorithm_of(work: Work) -> CryptoNightAlgorithm:
    return cast(CryptoNightAlgorithm, work.algorithm)


def _blob_argument(blob: Header) -> Words:
    padded = keccak.pad(blob.data)
    fields = struct.pack("<408s2I", padded, len(padded) // keccak.RATE, blob.nonce_offset)
    return np.frombuffer(fields, np.uint32)


def _program_argument(height: int | None) -> Words:
    code = () if height is None else program.program_for(height)
    argument = np.zeros((program.LONGEST + 1, 4), np.uint32)
    argument[: len(code)] = np.reshape(code, (-1, 4))
    argument[-1, 0] = len(code)
    return argument


class CryptoNightSearch(Search):
    def __init__(
        self, context: cl.Context, hardware: Hardware, algorithm: CryptoNightAlgorithm
    ) -> None:
        super().__init__(context, hardware)
        self._floats = Rule.FLOATS in algorithm.variant.rules
        take_what_is_free(hardware, partial(plan_batch, variant=algorithm.variant), self._allocate)
        defines = {**KECCAK, **constants.FINALISERS}
        built = self._build("keccak_and_finalisers", self._batch.group, defines)
        self._absorb, self._finish = cl.Kernel(built, "absorb"), cl.Kernel(built, "finish")
        self.build_kernels_for(algorithm)

    def build_kernels_for(self, algorithm: Algorithm) -> None:
        self._algorithm = cast(CryptoNightAlgorithm, algorithm)
        variant = self._algorithm.variant
        explode, implode = self._explode_and_implode(variant)
        if self._floats:
            explode, main_loop = self._float_stages()
        else:
            main_loop = self._main_loop(variant)
        self._stages = explode, main_loop, implode

    @property
    def layout(self) -> str:
        return str(self._batch)

    @property
    def parameters(self) -> dict[str, tuple[int, ...]]:
        return parameters_for(self.hardware, self._algorithm.variant)

    @property
    def lease_size(self) -> int:
        launches = sum(self._launches_for(self._lengths(self._algorithm.variant)))
        seconds = launches * self.hardware.launch_seconds
        return self._batch.hashes * max(1, round(LEASE_SECONDS / seconds))

    def launches(self, work: Work) -> Iterator[Launch]:
        """`work` may be at any height, or in miniature."""
        for start in range(0, len(work.nonces), self._batch.hashes):
            yield from self._hash(work, work.nonces[start : start + self._batch.hashes])

    def digest(self, data: bytes) -> bytes:
        return self.digest_at(self._algorithm, Header(data, NONCE_OFFSET), nonce=0)

    def _hash(self, work: Work, nonces: range) -> Iterator[Launch]:
        """Take one batch from its blob to its hits."""
        algorithm, batch = _algorithm_of(work), self._batch
        lengths = self._lengths(algorithm.variant)
        groups = batch.lanes * ceil_div(len(nonces), batch.group * batch.lanes)
        arguments = self._stage_arguments(algorithm)
        # A thin batch runs faster than a full one, so its times would set the intensity too high.
        is_full = len(nonces) == batch.hashes and not algorithm.miniature

        inputs = _blob_argument(work.header), words(nonces.start), words(self._floats)
        self.enqueue(self._absorb, groups, batch.group, self._states, *inputs)
        fused, reported = self._fused_stages(lengths), 0.0
        for steps in self._steps_by_launch(lengths, fused):
            events = [self._enqueue_step(step, groups, arguments[step.stage]) for step in steps]
            done, last, hit_lists = steps[-1].batch_done, events[-1], None
            timed = next(step for step in steps if step.stage not in fused)
            work_units = len(timed.span) if is_full else 0
            if done == 1:
                last, hit_lists = self._end(work, nonces, groups)
                if steps[-1].stage not in fused:
                    work_units = 0  # The finalisers' time would be counted against implode.
            intensity, hashes = self._stages[timed.stage].intensity, len(nonces) * (done - reported)
            yield Launch(events[0], last, intensity, work_units, hashes, hit_lists, done)
            reported = done

    def _steps(self, lengths: list[int]) -> Iterator[_Step]:
        """Cut each stage into equal steps, sized by its intensity at the moment of asking."""
        left, done = list(lengths), 0.0
        for index, stage in enumerate(self._stages):
            while left[index]:
                launches = ceil_div(left[index], max(int(stage.intensity.per_launch), 1))
                start, size = lengths[index] - left[index], ceil_div(left[index], launches)
                share_of_the_rest = (
                    size / stage.intensity.per_launch / sum(self._launches_for(left))
                )
                left[index] -= size
                done = done + (1 - done) * share_of_the_rest if any(left) else 1.0
                yield _Step(index, range(start, start + size), done)

    def _steps_by_launch(self, lengths: list[int], fused: set[int]) -> Iterator[list[_Step]]:
        """Give each step a launch of its own, unless its stage is fused with the main loop."""
        steps: list[_Step] = []
        for step in self._steps(lengths):
            steps.append(step)
            ends_its_stage = step.span.stop == lengths[step.stage]
            goes_on = step.stage in fused or (ends_its_stage and step.stage + 1 in fused)
            if step.batch_done == 1 or not goes_on:
                yield steps
                steps = []

    def _fused_stages(self, lengths: list[int]) -> set[int]:
        brief = {index for index, n in enumerate(self._launches_for(lengths)) if n < BRIEF}
        return set() if self.hardware.is_gpu else brief - {MAIN_LOOP}

    def _stage_arguments(self, algorithm: CryptoNightAlgorithm) -> list[list[Argument]]:
        """Return each stage's kernel arguments that follow the span of positions."""
        variant = algorithm.variant
        shape = variant.size // CELL, variant.mask, self._batch.per_buffer
        common: list[Argument] = [*map(words, shape), *self._pads]
        random_program = [] if self._floats else [_program_argument(algorithm.height)]
        return [common, [*common, *random_program], common]

    def _enqueue_step(self, step: _Step, groups: int, arguments: list[Argument]) -> cl.Event:
        stage, hashes = self._stages[step.stage], groups * self._batch.group
        stage_groups = hashes * stage.team // (stage.group * stage.lanes)
        span = words(step.span.start), words(step.span.stop)
        return self.enqueue(
            stage.kernel, stage_groups, stage.group, self._states, *span, *arguments
        )

    def _end(self, work: Work, nonces: range, groups: int) -> tuple[cl.Event, Words]:
        inputs = words(nonces.start), words(self._floats), words(len(nonces)), screens_of(work)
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
        return [
            n / stage.intensity.per_launch for n, stage in zip(lengths, self._stages, strict=True)
        ]

    def _allocate(self, batch: Batch) -> None:
        (self._states,) = allocate(self.queue, [STATE_SIZE * batch.hashes])
        pads = allocate_scratchpads(self.queue, self.hardware, batch.buffer_sizes)
        self._batch, self._pads = batch, as_arguments(pads)

    def _build(self, name: str, group: int, defines: Mapping[str, object]) -> cl.Program:
        shape = {"GROUP": group, "LANES": 1}
        return self.build(f"cryptonight/{name}.cl", {**shape, **constants.AES, **defines})

    def _explode_and_implode(self, variant: Variant) -> tuple[_Stage, _Stage]:
        is_gpu = self.hardware.is_gpu
        team, group = (8, min(LINES_GROUP, self.hardware.largest_group)) if is_gpu else (1, 1)
        mix = int(Rule.MIX in variant.rules)
        has_room = self.hardware.local_memory > BANKS * TABLE_SIZE + CELL * group
        copies = (BANKS if has_room else BANKS // 2) if is_gpu else 1
        built = self._build(
            "explode_and_implode", group, {"TEAM": team, "MIX": mix, "AES_COPIES": copies}
        )
        # An implode that fits one launch is never timed. A CPU's takes as long as its explode.
        intensity = Intensity(256)
        return (
            _Stage(cl.Kernel(built, "explode"), team, group, intensity),
            _Stage(
                cl.Kernel(built, "implode"), team, group, Intensity(256) if is_gpu else intensity
            ),
        )

    def _main_loop(self, variant: Variant) -> _Stage:
        rules = {str(rule.name): int(rule in variant.rules) for rule in Rule}
        group, lanes = self._batch.group, self._batch.lanes
        sizes = {"LONGEST_PROGRAM": program.LONGEST, "WAYS": lanes}
        built = self._build("main_loop", group, rules | sizes)
        return _Stage(cl.Kernel(built, "main_loop"), 1, group, Intensity(2048), lanes)

    def _float_stages(self) -> tuple[_Stage, _Stage]:
        team, group = 16 if self.hardware.is_gpu else 1, self._batch.group
        defines = {"TEAM": team, **KECCAK, **constants.FLOATS}
        built = self._build("floats", group, defines)
        return (
            _Stage(cl.Kernel(built, "explode"), team, group, Intensity(16)),
            _Stage(cl.Kernel(built, "main_loop"), team, group, Intensity(128)),
        )
