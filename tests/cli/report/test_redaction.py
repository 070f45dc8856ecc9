import getpass
import socket
from pathlib import Path

import pytest

from poolclient.cli.report.redaction import Redactor

FOLDERS = {
    "/srv/alice": "~",
    "/srv/alice/.cache/poolclient": "[cache]",
    r"D:\People\Alice Smith": "~",
    "/": "[root]",
}
NAMES = {"alice": "[user]", "nvidia": "[user]", "attic": "[host]", "attic.example.org": "[host]"}


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("/srv/alice/.cache/poolclient/pocl/a.cl:3: error", "[cache]/pocl/a.cl:3: error"),
        ("-I/srv/alice/include", "-I~/include"),
        (r"d:\people\alice smith\x.cl", r"~\x.cl"),
        ("D:/People/Alice Smith/x.cl", "~/x.cl"),
        (r"OSError('D:\\People\\Alice Smith\\x')", r"OSError('~\\x')"),
        (r"C:\Users\ALICES~1\AppData\a.cl", r"~\AppData\a.cl"),
        ("/home/bob/lib.so", "~/lib.so"),
        ("/var/alice_cache/pytest-of-alice", "/var/[user]_cache/pytest-of-[user]"),
        ("alice@attic.example.org, or attic", "[user]@[host], or [host]"),
        ("NVIDIA's malice in /usr/lib/lattice.so", "NVIDIA's malice in /usr/lib/lattice.so"),
    ],
)
def test_folders_and_names_go_and_other_words_stay(text, redacted):
    assert Redactor(FOLDERS, NAMES).redact(text) == redacted


def test_it_knows_this_machines_home_user_and_host(monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: "Carol")
    monkeypatch.setattr(socket, "gethostname", lambda: "Loft.example.org")
    redacted = Redactor.for_this_machine().redact(f"{Path.home()} Carol carol loft")
    assert redacted == "~ [user] [user] [host]"


def test_a_user_with_no_name_is_no_error(monkeypatch):
    def no_such_user():
        raise KeyError("getpwuid(): uid not found: 10001")

    monkeypatch.setattr(getpass, "getuser", no_such_user)
    assert Redactor.for_this_machine().redact("a few words") == "a few words"
