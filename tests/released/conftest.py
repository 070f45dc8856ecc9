import socket
import subprocess

import pytest

from tests.programs import require


def pytest_itemcollected(item):
    """Every test in this folder runs poolclient as a child process."""
    item.add_marker("slow")


@pytest.fixture
def nobody():
    """A loopback address that refuses connections, and that no other program can take."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def fill(tmp_path, nobody):
    """Makes the files that the released lists name, and fills in those lists' placeholders."""
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=pool"
    files = ("-keyout", tmp_path / "key.pem", "-out", tmp_path / "ca.pem")
    subprocess.run([require("openssl"), *make.split(), *files], check=True, capture_output=True)
    (tmp_path / "secret").write_text("user:open-sesame\n")
    (tmp_path / "empty.toml").touch()
    values = {"$FOLDER": str(tmp_path), "$NOBODY": nobody, "$SHA256": "ab" * 32}

    def filled(text):
        for name, value in values.items():
            text = text.replace(name, value)
        return text

    return filled
