from poolclient.cli.report.findings import DeviceFindings, Findings
from poolclient.cli.report.markdown import Markdown
from poolclient.engine.trial import Result, Trial
from poolclient.model.device import Reading
from tests.builders import CARD, SCRYPT


def report_of(log="", **device):
    trial = Trial(CARD, SCRYPT, Result.FAILED, log)
    findings = Findings({}, {}, devices=[DeviceFindings(CARD, **device)], trials=[trial])
    return Markdown(lambda text: text.replace("alice", "[user]")).render(findings)


def test_a_log_keeps_its_lines_but_cannot_end_its_block_or_control_a_terminal():
    report = report_of("first\r\n```\n\x1b[2J\udc80")
    assert report.endswith("````\nfirst\n```\n\\x1b[2J\\udc80\n````")


def test_a_long_log_keeps_its_start_and_end_and_no_part_of_a_name():
    for padding in range(5):
        report = report_of(f"the first error{' ' * padding}{'alice' * 10_000} the last error")
        assert len(report) < 5000
        assert ("the first error" in report, "the last error" in report) == (True, True)
        assert ("ali" in report, "ice" in report.replace("evice", "")) == (False, False)


def test_sensor_readings_are_given_with_their_units():
    report = report_of(reading=Reading(temperature=61.2, power=180, fan=0.4))
    assert "61 °C, 180 W, fan at 40%" in report
