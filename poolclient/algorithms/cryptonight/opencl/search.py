"""Takes batches of hashes through explode, the main loop and implode, a launch at a time.

Each of these three stages is a loop, and a launch runs a span of its iterations. The stages run at
very different speeds, so each learns an intensity of its own. On a CPU, explode and implode can be
over before the next launch is queued. Such a stage is fused with the main loop, which means that it
shares a launch with the neighbouring part of that loop.
"""

import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import cast

import numpy as np
import pyopencl as cl

from poolclient.algorithms.common import keccak
from poolclient.algorithms.common.opencl.keccak import KECCAK
from poolclient.algorithms.cryptonight import NONCE_OFFSET, CryptoNightAlgorithm, program
from poolclient.algorithms.cryptonight.opencl import constants
from poolclient.algorithms.cryptonight.opencl.batch import Batch, parameters_for, plan_batch
from poolclient.algorithms.cryptonight.variants import CHUNK, LINE, MIX_ROUNDS, Rule, Variant
from poolclient.model.algorithm import Algorithm
from poolclient.model.job import Header, Work
from poolclient.opencl.buffers import allocate, as_arguments, take_what_is_free
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.pages import allocate_scratchpads
from poolclient.opencl.program import has_rounded_division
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
"""The size in bytes of the struct `hash`, in which the kernels keep the state of one hash."""
CELL = 16
TABLE_SIZE = 1024
"""The size in bytes of one copy of the AES look-up table."""
BANKS = 32
"""A GPU's local memory has this many banks. A copy of the AES table in each avoids conflicts."""
EXPLODE_GROUP = 256
"""The work-group size of explode and implode on a GPU."""
MAIN_LOOP = 1
"""The index of the main loop among the three stages."""
FUSE_BELOW = 0.3
"""On a CPU, a stage that takes less than this fraction of a launch is fused."""
KEPT_STRUCTS = 4
"""So many recent blobs and random programs stay on the device, so that each is uploaded once."""


@dataclass(frozen=True)
class _Stage:
    """The kernel for explode, the main loop or implode, with its launch shape and intensity."""

    kernel: cl.Kernel
    team: int
    """The number of work-items that share one hash."""
    group: int
    intensity: Intensity
    lanes: int = 1
    """The number of hashes that one work-item interleaves."""


@dataclass(frozen=True)
class _Step:
    """One run of a stage's kernel, which takes every hash of a batch through some iterations."""

    stage: int
    span: range
    batch_done: float
    """How far the batch is, from 0 to 1, once this step has finished."""


def _algorithm_of(work: Work) -> CryptoNightAlgorithm:
    return cast(CryptoNightAlgorithm, work.algorithm)


def _packed_blob(blob: Header) -> bytes:
    """Pack the padded blob, its number of Keccak blocks and its nonce offset for `absorb`."""
    padded = keccak.pad(blob.data)
    return struct.pack("<408s2I", padded, len(padded) // keccak.RATE, blob.nonce_offset)


def _packed_program(height: int | None) -> bytes:
    """Pack cn/r's random program for the main loop, as rows of four words.

    The last row holds the number of instructions, which is 0 if there is no height.
    """
    code = () if height is None else program.program_for(height)
    rows = np.zeros((program.LONGEST + 1, 4), np.uint32)
    rows[: len(code)] = np.reshape(code, (-1, 4))
    rows[-1, 0] = len(code)
    return rows.tobytes()


def _struct_argument(context: cl.Context, hardware: Hardware, packed: bytes) -> Argument:
    """Return a struct in the form that STRUCT_ARGUMENT declares, in `cryptonight/hash.cl`.

    A buffer is filled as it is created, which does not wait for the queue. It is never written
    again, so the launches in flight keep the blob and the program with which they were queued.
    """
    data = np.frombuffer(packed, np.uint32)
    if "NVIDIA" in hardware.macros:
        return data
    return cl.Buffer(context, cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR, hostbuf=data)


class CryptoNightSearch(Search):
    def __init__(
        self, context: cl.Context, hardware: Hardware, algorithm: CryptoNightAlgorithm
    ) -> None:
        super().__init__(context, hardware)
        self._is_cn_gpu = Rule.FLOATS in algorithm.variant.rules
        self._struct_argument = lru_cache(KEPT_STRUCTS)(
            partial(_struct_argument, context, hardware)
        )
        plan = partial(plan_batch, variant=algorithm.variant)
        self._remark = take_what_is_free(hardware, plan, self._allocate)
        defines = {**KECCAK, **constants.FINALISERS}
        built = self._build("keccak_and_finalisers", self._batch.group, defines)
        self._absorb, self._finish = cl.Kernel(built, "absorb"), cl.Kernel(built, "finish")

    def build_kernels_for(self, algorithm: Algorithm) -> None:
        self._algorithm = cast(CryptoNightAlgorithm, algorithm)
        variant = self._algorithm.variant
        explode, implode = self._explode_and_implode(variant)
        if self._is_cn_gpu:
            explode, main_loop = self._float_stages()
        else:
            main_loop = self._main_loop(variant)
        self._stages = explode, main_loop, implode

    @property
    def layout(self) -> str:
        return f"{self._batch}{self._remark}"

    @property
    def parameters(self) -> dict[str, tuple[int, ...]]:
        return parameters_for(self.hardware, self._algorithm.variant)

    @property
    def lease_size(self) -> int:
        launches = sum(self._launches_for(self._lengths(self._algorithm.variant)))
        seconds = launches * self.hardware.launch_seconds
        return self._batch.hashes * max(1, round(LEASE_SECONDS / seconds))

    def launches(self, work: Work) -> Iterator[Launch]:
        """Yield the launches that search `work`, one batch after another.

        `work` may be for any block height, or for the miniature variant that a self-test uses.
        """
        for start in range(0, len(work.nonces), self._batch.hashes):
            yield from self._batch_launches(work, work.nonces[start : start + self._batch.hashes])

    def digest(self, data: bytes) -> bytes:
        return self.digest_at(self._algorithm, Header(data, NONCE_OFFSET), nonce=0)

    def _batch_launches(self, work: Work, nonces: range) -> Iterator[Launch]:
        """Yield the launches that take one batch of nonces from the blob to its hits."""
        algorithm, batch = _algorithm_of(work), self._batch
        lengths = self._lengths(algorithm.variant)
        groups = batch.lanes * ceil_div(len(nonces), batch.group * batch.lanes)
        arguments = self._stage_arguments(algorithm)
        fused = self._fused_stages(lengths)
        # A partial or miniature batch runs faster than a full one, so it is not timed: its times
        # would set the intensity too high.
        is_full = len(nonces) == batch.hashes and not algorithm.miniature

        self._enqueue_absorb(work, nonces, groups)
        done_before = 0.0
        for steps in self._steps_by_launch(lengths, fused):
            events = [self._enqueue_step(step, groups, arguments[step.stage]) for step in steps]
            done = steps[-1].batch_done

            # The launch's duration adjusts the intensity of its one stage that is not fused.
            timed_step = next(step for step in steps if step.stage not in fused)
            intensity = self._stages[timed_step.stage].intensity
            work_units = len(timed_step.span) if is_full else 0

            last, hit_lists = events[-1], None
            if done == 1:
                last, hit_lists = self._enqueue_finish(work, nonces, groups)
                if steps[-1].stage not in fused:
                    # This launch includes the finalisers, so its time would mislead implode's
                    # intensity.
                    work_units = 0

            hashes = len(nonces) * (done - done_before)
            yield Launch(events[0], last, intensity, work_units, hashes, hit_lists, done)
            done_before = done

    def _steps(self, lengths: list[int]) -> Iterator[_Step]:
        """Cut each stage into equal steps, and yield them in order.

        A step is sized only when it is asked for, so it follows the stage's latest intensity.
        """
        left, done = list(lengths), 0.0
        for index, stage in enumerate(self._stages):
            while left[index]:
                per_launch = stage.intensity.per_launch
                steps_left = ceil_div(left[index], max(int(per_launch), 1))
                size = ceil_div(left[index], steps_left)
                start = lengths[index] - left[index]

                # Progress is measured in time, as this step's part of the batch's remaining time.
                fraction_of_the_rest = size / per_launch / sum(self._launches_for(left))
                left[index] -= size
                done = done + (1 - done) * fraction_of_the_rest if any(left) else 1.0
                yield _Step(index, range(start, start + size), done)

    def _steps_by_launch(self, lengths: list[int], fused: set[int]) -> Iterator[list[_Step]]:
        """Group the steps into launches: one step each, plus any fused stages next to it."""
        steps: list[_Step] = []
        for step in self._steps(lengths):
            steps.append(step)
            ends_its_stage = step.span.stop == lengths[step.stage]
            precedes_a_fused_stage = ends_its_stage and step.stage + 1 in fused
            launch_continues = step.stage in fused or precedes_a_fused_stage
            if step.batch_done == 1 or not launch_continues:
                yield steps
                steps = []

    def _fused_stages(self, lengths: list[int]) -> set[int]:
        """Return the indices of the stages that are too short for launches of their own."""
        if self.hardware.is_gpu:
            return set()
        launches = self._launches_for(lengths)
        return {index for index, count in enumerate(launches) if count < FUSE_BELOW} - {MAIN_LOOP}

    def _stage_arguments(self, algorithm: CryptoNightAlgorithm) -> list[list[Argument]]:
        """Return, for each stage, the kernel arguments that come after `from` and `to`."""
        variant = algorithm.variant
        shape = variant.size // CELL, variant.mask, self._batch.per_buffer
        common: list[Argument] = [*map(words, shape), *self._pads]
        if self._is_cn_gpu:
            return [common, common, common]
        random_program = self._struct_argument(_packed_program(algorithm.height))
        return [common, [*common, random_program], common]

    def _enqueue_absorb(self, work: Work, nonces: range, groups: int) -> None:
        """Enqueue the Keccak of the blob, which makes the first state of every hash in a batch."""
        blob = self._struct_argument(_packed_blob(work.header))
        inputs = blob, words(nonces.start), words(self._is_cn_gpu)
        self.enqueue(self._absorb, groups, self._batch.group, self._states, *inputs)

    def _enqueue_step(self, step: _Step, groups: int, arguments: list[Argument]) -> cl.Event:
        stage, hashes = self._stages[step.stage], groups * self._batch.group
        stage_groups = hashes * stage.team // (stage.group * stage.lanes)
        span = words(step.span.start), words(step.span.stop)
        return self.enqueue(
            stage.kernel, stage_groups, stage.group, self._states, *span, *arguments
        )

    def _enqueue_finish(self, work: Work, nonces: range, groups: int) -> tuple[cl.Event, Words]:
        """Enqueue the finalisers and the copy of their hits. Return that copy's event and array."""
        inputs = words(nonces.start), words(self._is_cn_gpu), words(len(nonces)), screens_of(work)
        outputs = self.hits_buffer, self.digest_buffer
        self.clear_hits()
        self.enqueue(self._finish, groups, self._batch.group, self._states, *inputs, *outputs)
        return self.fetch_hits()

    def _lengths(self, variant: Variant) -> list[int]:
        """Return the number of iterations in explode, in the main loop and in implode."""
        explode = implode = lines = variant.size // LINE
        if self._is_cn_gpu:  # In each iteration, every work-item of a team writes one chunk.
            explode = ceil_div(variant.size // CHUNK, self._stages[0].team)
        if Rule.MIX in variant.rules:
            implode = 2 * lines + MIX_ROUNDS
        return [explode, variant.passes, implode]

    def _launches_for(self, lengths: list[int]) -> list[float]:
        """Return how many launches each stage needs for these iterations, as a fraction."""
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

    def _first_intensity(self, iterations: int) -> Intensity:
        """Return the intensity of a stage that has not been timed yet.

        A GPU that we cannot measure may be very slow, as when its driver computes fma in software.
        It begins with less, so that its first launches stay far below a display's time limit.
        """
        hardware = self.hardware
        is_unknown_gpu = hardware.is_gpu and "NVIDIA" not in hardware.macros
        # A single digest is never timed, so its launches would never grow.
        if is_unknown_gpu and not hardware.one_hash:
            return Intensity(iterations / 16)
        return Intensity(iterations)

    def _explode_and_implode(self, variant: Variant) -> tuple[_Stage, _Stage]:
        """Build the stages that fill the scratchpad and fold it back into the state."""
        explode_intensity = self._first_intensity(256)
        if self.hardware.is_gpu:
            team, group = 8, min(EXPLODE_GROUP, self.hardware.largest_group)
            has_room = self.hardware.local_memory > BANKS * TABLE_SIZE + CELL * group
            table_copies = BANKS if has_room else BANKS // 2
            implode_intensity = self._first_intensity(256)
        else:
            team = group = table_copies = 1
            # An implode that fits into one launch is never timed, so it cannot learn an intensity.
            # On a CPU it runs as fast as explode, and can use explode's.
            implode_intensity = explode_intensity
        defines = {"TEAM": team, "MIX": int(Rule.MIX in variant.rules), "AES_COPIES": table_copies}
        built = self._build("explode_and_implode", group, defines)
        return (
            _Stage(cl.Kernel(built, "explode"), team, group, explode_intensity),
            _Stage(cl.Kernel(built, "implode"), team, group, implode_intensity),
        )

    def _main_loop(self, variant: Variant) -> _Stage:
        rules = {str(rule.name): int(rule in variant.rules) for rule in Rule}
        group, lanes = self._batch.group, self._batch.lanes
        sizes = {"LONGEST_PROGRAM": program.LONGEST, "WAYS": lanes}
        built = self._build("main_loop", group, rules | sizes)
        return _Stage(cl.Kernel(built, "main_loop"), 1, group, self._first_intensity(2048), lanes)

    def _float_stages(self) -> tuple[_Stage, _Stage]:
        """Build the explode and the floating-point main loop that only cn/gpu has."""
        team = 16 if self.hardware.is_gpu else 1
        group = self._batch.group
        (device,) = self.context.devices
        defines = {"TEAM": team, "ROUNDED_DIVISION": int(has_rounded_division(device))}
        built = self._build("floats", group, {**defines, **KECCAK, **constants.FLOATS})
        return (
            _Stage(cl.Kernel(built, "explode"), team, group, self._first_intensity(16)),
            _Stage(cl.Kernel(built, "main_loop"), team, group, self._first_intensity(128)),
        )
