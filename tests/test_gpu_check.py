"""`make check-gpus` must not pass by misreading a compiler. The samples are in their own words."""

import pytest

from checks.gpus.builds import Build, builds_for, faults_in
from checks.gpus.reports import Usage, from_clang, from_ze_info

CLANG = """\
program.cl:957:1: remark: Function Name: expand [-Rpass-analysis=kernel-resource-usage]
  957 | {
      | ^
program.cl:957:1: remark:     SGPRs: 50 [-Rpass-analysis=kernel-resource-usage]
program.cl:957:1: remark:     VGPRs: 256 [-Rpass-analysis=kernel-resource-usage]
program.cl:957:1: remark:     ScratchSize [bytes/lane]: 200 [-Rpass-analysis=kernel-resource-usage]
program.cl:957:1: remark:     Dynamic Stack: False [-Rpass-analysis=kernel-resource-usage]
program.cl:957:1: remark:     Occupancy [waves/SIMD]: 1 [-Rpass-analysis=kernel-resource-usage]
program.cl:957:1: remark:     SGPRs Spill: 0 [-Rpass-analysis=kernel-resource-usage]
program.cl:957:1: remark:     VGPRs Spill: 49 [-Rpass-analysis=kernel-resource-usage]
program.cl:957:1: remark:     LDS Size [bytes/block]: 8448 [-Rpass-analysis=kernel-resource-usage]
"""
ZE_INFO = """\
kernels:
  - name:            search
    execution_env:
      grf_count:       128
      simd_size:       8
      slm_size:        32768
    per_thread_memory_buffers:
      - type:            scratch
        usage:           spill_fill_space
        size:            16384
      - type:            global
        usage:           private_space
        size:            1024
  - name:            Intel_Symbol_Table_Void_Program
    execution_env:
      grf_count:       128
      simd_size:       8
"""


def faults(kernel, *usages):
    return list(faults_in(Build("gfx803", "scrypt", "scrypt", "", [], [kernel]), usages))


def test_clangs_remarks_are_read():
    assert from_clang(CLANG) == [Usage("expand", 256, local_memory=8448, scratch=200, waves=1)]


def test_a_remark_in_other_words_is_not_taken_for_zero():
    with pytest.raises(KeyError):
        from_clang(CLANG.replace("ScratchSize", "Stack"))


def test_intels_spills_and_private_arrays_both_count_as_scratch():
    assert from_ze_info(ZE_INFO) == [
        Usage("search", 128, local_memory=32768, scratch=17408, simd_width=8)
    ]


def test_scratch_is_a_fault_only_in_a_main_loop():
    assert not faults("expand", Usage("expand", 256, local_memory=0, scratch=4))
    (fault,) = faults("romix", Usage("romix", 256, local_memory=0, scratch=4))
    assert "4 bytes of scratch" in fault


def test_local_memory_may_reach_the_devices_limit_but_not_pass_it():
    assert not faults("expand", Usage("expand", 64, local_memory=65536, scratch=0))
    (fault,) = faults("expand", Usage("expand", 64, local_memory=65537, scratch=0))
    assert "65537 bytes of local memory" in fault


def test_a_kernel_that_the_report_leaves_out_is_a_fault():
    (fault,) = faults("romix", *from_clang(CLANG))
    assert "`romix`" in fault


def test_both_of_romixs_loops_and_a_sweeps_digest_are_built():
    plain, staggered, search, digest = builds_for("gfx803", ["scrypt", "sha256d", "sha256d"])
    assert "#define GAP 1\n" in plain.source
    assert "#define DELAY 0\n" in staggered.source
    assert (search.kernels, digest.kernels) == (["search"], ["digest"])
