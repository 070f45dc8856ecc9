import signal
import socket

from tests.programs import free_ports, until


async def test_systemd_hears_of_each_step_with_no_pool_in_reach(programs, tmp_path):
    def heard(line):
        try:
            lines.extend(systemd.recv(4096, socket.MSG_DONTWAIT).decode().split("\n"))
        except BlockingIOError:
            return lines.count(line)

    lines, (nobody,) = [], free_ports(1)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0poolclient-test-{nobody}")
        service = {"NOTIFY_SOCKET": f"@poolclient-test-{nobody}", "WATCHDOG_USEC": "900000"}
        daemon = await programs.mine(f"127.0.0.1:{nobody}", env=service)
        await until(lambda: (heard("WATCHDOG=1") or 0) >= 3)
        daemon.process.send_signal(signal.SIGHUP)
        await until(lambda: heard("READY=1") == 2)
        daemon.process.terminate()
        await until(lambda: heard("STOPPING=1"))
        assert await daemon.ended() == 0
    steps = [line for line in lines if line.endswith("=1") and line != "WATCHDOG=1"]
    assert steps == ["READY=1", "RELOADING=1", "READY=1", "STOPPING=1"]
    assert any(line.startswith("STATUS=connecting: ") for line in lines)
