import re
import sys

import pytest
import yaml

from poolclient.settings.load import load_settings
from tests.packaging import ROOT, output_of
from tests.programs import free_ports

FOLDER = ROOT / "docker"
MANIFESTS = sorted((FOLDER / "kubernetes").iterdir())


def document(name):
    return yaml.safe_load((FOLDER / name).read_text())


def assignments(text):
    return dict(re.findall(r"\b([A-Z0-9_]+)=(\S*)", text))


def settings_in_the_image(variables):
    from_image = " ".join(re.findall(r"(?m)^ENV .*", (FOLDER / "Dockerfile").read_text()))
    return load_settings(None, assignments(from_image) | variables, {})


def test_compose_with_the_example_values_gives_valid_settings():
    example = assignments((FOLDER / "env.example").read_text())
    variables = {
        name: re.sub(r"\$\{(\w+):.*\}", lambda found: example[found[1]], value)
        for name, value in document("compose.yaml")["services"]["poolclient"]["environment"].items()
    }
    settings = settings_in_the_image(variables)
    assert [pool.url.address.host for pool in settings.resolve_pools()] == ["pool.example"]
    assert settings.http.read_token() is None
    assert str(settings.http.listen) == "0.0.0.0:4080"


def test_compose_publishes_on_loopback_alone_and_mounts_files_that_exist():
    for service in document("compose.yaml")["services"].values():
        assert all(port.startswith("127.0.0.1:") for port in service["ports"])
        sources = [volume.partition(":")[0] for volume in service["volumes"]]
        assert all((FOLDER / source).exists() for source in sources if source.startswith("."))


@pytest.mark.slow
def test_each_manifest_passes_the_strict_schema():
    report = output_of(sys.executable, "-m", "kubernetes_validate", "--strict", *MANIFESTS)
    # The validator only warns about a kind of manifest that it does not know.
    passed = re.findall(r"passed for resource (\S+)", report)
    assert passed == ["daemonset/poolclient", "secret/poolclient"], report


def test_the_daemonset_mines_under_its_node_s_name_with_the_secret_s_login(tmp_path):
    secret = document("kubernetes/secret.yaml")["stringData"] | {"password": "hunter2"}
    for key, value in secret.items():
        (tmp_path / key).write_text(value)

    (container,) = document("kubernetes/daemonset.yaml")["spec"]["template"]["spec"]["containers"]
    variables = {}
    for entry in container["env"]:
        match entry:
            case {"valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}:
                value = "node7"
            case {"valueFrom": {"secretKeyRef": {"key": key}}}:
                value = secret[key]
            case _:
                value = re.sub(r"\$\((\w+)\)", lambda found: variables[found[1]], entry["value"])
        variables[entry["name"]] = value.replace("/secrets", str(tmp_path))

    settings = settings_in_the_image(variables)
    (pool,) = settings.resolve_pools()
    assert (pool.user, pool.password) == ("YOUR_ACCOUNT.node7", "hunter2")
    assert not settings.http.read_token()


async def test_with_no_pool_a_pod_is_alive_but_not_ready(programs):
    (container,) = document("kubernetes/daemonset.yaml")["spec"]["template"]["spec"]["containers"]
    (closed,) = free_ports(1)
    miner = await programs.mine(f"127.0.0.1:{closed}", "--threads", 1)
    for probe, expected in {"startup": 200, "liveness": 200, "readiness": 503}.items():
        status, _ = await miner.get(container[f"{probe}Probe"]["httpGet"]["path"])
        assert status == expected, probe
