import pyopencl as cl
import pytest

from poolclient.opencl import program


@pytest.fixture
def build(context, tmp_path, monkeypatch):
    """Return a function that builds a tiny kernel, and says if it was "compiled" or "cached"."""
    (tmp_path / "tiny.cl").write_text('#include "part.cl"\n')
    (tmp_path / "part.cl").write_text("__kernel void tiny(__global int *x) { *x = VALUE; }")
    monkeypatch.setattr(program, "KERNELS", tmp_path)
    monkeypatch.setattr(program, "cache_folder", lambda: tmp_path / "cache")
    real, sources = cl.Program, []
    monkeypatch.setattr(cl, "Program", lambda *a: sources.append(len(a) == 2) or real(*a))

    def build(value=1):
        built = program.build_program(context, "tiny.cl", {"VALUE": value})
        assert built.get_info(cl.program_info.KERNEL_NAMES) == "tiny"
        return "compiled" if sources[-1] else "cached"

    return build


def test_a_binary_is_reused_until_a_define_or_an_included_file_changes(build, tmp_path):
    assert [build(), build(), build(2)] == ["compiled", "cached", "compiled"]
    (tmp_path / "part.cl").write_text("__kernel void tiny(__global int *x) { *x = -VALUE; }")
    assert build() == "compiled"


def test_a_damaged_binary_is_built_again(build, tmp_path):
    build()
    (cached,) = tmp_path.glob("cache/kernels/*")
    cached.write_bytes(cached.read_bytes()[:-100])
    assert [build(), build()] == ["compiled", "cached"]


def test_a_cache_that_cannot_be_written_only_costs_builds(build, tmp_path):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert [build(), build()] == ["compiled", "compiled"]
