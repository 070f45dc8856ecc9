"""Reads what each kernel needs of a GPU from the output of AMD's and Intel's compilers."""

import re
from dataclasses import dataclass

import yaml

INTEL_PLACEHOLDER = "Intel_Symbol_Table_Void_Program"


@dataclass(frozen=True)
class Usage:
    """The resources that one kernel uses."""

    kernel: str
    registers: int
    """On AMD the VGPRs of a work-item, and on Intel the registers of a hardware thread."""
    local_memory: int
    """The bytes of local memory for each work-group."""
    scratch: int
    """The bytes of device memory that stand in for registers, for spills and for private arrays."""
    waves: int | None = None
    """On AMD, the number of wavefronts that fit on one SIMD."""
    simd_width: int | None = None
    """On Intel, the number of work-items in one hardware thread."""


def from_clang(remarks: str) -> list[Usage]:
    """Read the remarks that Clang prints with `-Rpass-analysis=kernel-resource-usage`.

    Spilled VGPRs are part of the scratch size. Spilled SGPRs are not, as they go to a VGPR's lanes.
    """
    functions: list[dict[str, str]] = []
    for label, value in re.findall(r"remark: +(.+?): (\S+) \[-Rpass-analysis", remarks):
        if label == "Function Name":
            functions.append({})
        functions[-1][label] = value
    return [
        Usage(
            function["Function Name"],
            registers=int(function["VGPRs"]),
            local_memory=int(function["LDS Size [bytes/block]"]),
            scratch=int(function["ScratchSize [bytes/lane]"]),
            waves=int(function["Occupancy [waves/SIMD]"]),
        )
        for function in functions
        if "LDS Size [bytes/block]" in function  # Only kernels have this remark.
    ]


def from_ze_info(text: str) -> list[Usage]:
    """Read the section `.ze_info` of a binary from ocloc. It leaves out figures that are zero."""
    return [
        Usage(
            kernel["name"],
            registers=kernel["execution_env"]["grf_count"],
            local_memory=kernel["execution_env"].get("slm_size", 0),
            scratch=sum(each["size"] for each in kernel.get("per_thread_memory_buffers", [])),
            simd_width=kernel["execution_env"]["simd_size"],
        )
        for kernel in yaml.safe_load(text)["kernels"]
        if kernel["name"] != INTEL_PLACEHOLDER
    ]
