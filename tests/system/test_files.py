"""File locks and reads, which mean the same on every system."""

import os

from poolclient.system.files import open_to_read, read_at, try_lock, wait_for_lock


def test_a_lock_keeps_others_out_until_its_file_is_closed(tmp_path):
    with (tmp_path / "lock").open("w") as second:
        with (tmp_path / "lock").open("w") as first:
            assert (try_lock(first), try_lock(second)) == (True, False)
        assert try_lock(second)


def test_a_lock_that_became_shared_admits_sharers_and_nobody_alone(tmp_path):
    path = tmp_path / "lock"
    with path.open("w") as first, path.open("w") as second:
        assert try_lock(first)
        wait_for_lock(first, shared=True)
        assert not try_lock(second)
        wait_for_lock(second, shared=True)
        first.close()
        with path.open("w") as third:
            assert not try_lock(third)


def test_bytes_are_read_as_they_are_even_if_they_look_like_the_end_of_a_text(tmp_path):
    (file := tmp_path / "data").write_bytes(b"ab\r\n\x1acd")
    descriptor = open_to_read(file)
    assert (read_at(descriptor, 2, 4), read_at(descriptor, 0, 1)) == (b"\r\n\x1ac", b"a")
    os.close(descriptor)
