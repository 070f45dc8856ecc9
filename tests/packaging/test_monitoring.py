"""Tests the alert rules and the Grafana dashboard against promtool and the real metrics."""

import json
import re

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from poolclient.model.problems import ProblemKind
from poolclient.model.snapshot import Severity, Snapshot
from poolclient.outputs import metrics
from tests.packaging import ROOT, output_of
from tests.programs import free_ports

FOLDER = ROOT / "docker/prometheus"
(GROUP,) = yaml.safe_load((FOLDER / "alerts.yml").read_text())["groups"]
ALERTS = {rule["alert"] for rule in GROUP["rules"]}
DASHBOARD = json.loads((ROOT / "docker/grafana/dashboard.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]


@pytest.mark.slow
def test_prometheus_accepts_its_settings_and_the_rules():
    output_of("promtool", "check", "config", FOLDER / "prometheus.yml")
    output_of("promtool", "check", "rules", FOLDER / "alerts.yml")


@pytest.mark.slow
def test_each_alert_fires_when_it_should():
    cases = FOLDER / "alerts.test.yml"
    output_of("promtool", "test", "rules", cases)
    assert set(re.findall(r"alertname: (\w+)", cases.read_text())) == ALERTS


def test_each_kind_of_problem_has_an_alert_and_is_documented():
    alerted = re.findall(r'kind="(\w+)"', (FOLDER / "alerts.yml").read_text())
    page = (ROOT / "docs/problems.md").read_text(encoding="utf-8")
    assert set(alerted) == set(ProblemKind)
    assert [kind for kind in ProblemKind if f"| `{kind}` |" not in page] == []


def test_each_alert_is_documented():
    page = (ROOT / "docs/containers.md").read_text()
    assert set(re.findall(r"`(Poolclient\w+)`", page)) == ALERTS


@pytest.mark.slow
def test_the_dashboard_s_queries_are_promql(tmp_path):
    rules = [
        {"record": f"query{number}", "expr": re.sub(r"\$__\w+", "5m", query)}
        for number, query in enumerate(QUERIES)
    ]
    file = tmp_path / "rules.yml"
    file.write_text(yaml.safe_dump({"groups": [{"name": "dashboard", "rules": rules}]}))
    output_of("promtool", "check", "rules", file)


def selections(query):
    """Yield each metric that a query names, and each label and value that it selects."""
    for name, matchers in re.findall(r"(poolclient_\w+)(\{.*?\})?", query):
        yield (name,)
        for label, values in re.findall(r'(\w+)=~?"(.*?)"', matchers):
            if label != "instance":  # Prometheus adds this label itself.
                yield from ((name, label, value) for value in values.split("|"))


def offers(exposition):
    for family in text_string_to_metric_families(exposition):
        for sample in family.samples:
            yield (sample.name,)
            yield from ((sample.name, *pair) for pair in sample.labels.items())


def with_sensors_and_problems(status):
    """Add what a healthy CPU has none of, because the metrics leave that out."""
    status["problems"] = [
        {"kind": kind, "severity": severity, "since": 0, "seconds": 1, "message": ""}
        for kind in ProblemKind
        for severity in Severity
    ]
    status["devices"][0] |= {"temperature": 60, "power": 200, "energy": 9000}
    status["power"] |= {"target_watts": 200, "temperature_limit": 80}
    return Snapshot.model_validate(status)


async def test_the_daemon_serves_all_that_the_rules_and_the_dashboard_ask_for(programs, pool):
    (closed,) = free_ports(1)
    miner = await programs.mine(pool.address, "--threads", 1, "--mqtt", f"127.0.0.1:{closed}")
    status = await miner.status(lambda now: now["shares"]["accepted"])
    _, served = await miner.get("/metrics")

    queries = [*QUERIES, *(rule["expr"] for rule in GROUP["rules"])]
    queries += [variable["query"] for variable in DASHBOARD["templating"]["list"]]
    wanted = {selection for query in queries for selection in selections(query)}
    assert ("poolclient_state", "state", "paused") in wanted
    assert not wanted - {
        *offers(served),
        *offers(metrics.render(with_sensors_and_problems(status))),
    }
