"""Builds Home Assistant's MQTT discovery message, which lists all of this rig's entities."""

from collections.abc import Iterator
from typing import Any

from poolclient.model.snapshot import DeviceStatus, Snapshot, State
from poolclient.outputs.mqtt import topics
from poolclient.settings.mqtt import Broker
from poolclient.settings.schema import MOST_WATTS

Component = dict[str, Any]

RATE = {"unit_of_measurement": "H/s", "state_class": "measurement", "icon": "mdi:pickaxe"}
COUNT = {"state_class": "total_increasing", "icon": "mdi:counter"}
WATTS = {"device_class": "power", "unit_of_measurement": "W"}
POWER = {**WATTS, "state_class": "measurement"}
ENERGY = {"device_class": "energy", "unit_of_measurement": "kWh", "state_class": "total_increasing"}
HEAT = {"device_class": "temperature", "unit_of_measurement": "°C", "state_class": "measurement"}


def topic(broker: Broker) -> str:
    return f"{broker.discovery_prefix}/device/{broker.id}/config"


def describe(broker: Broker, now: Snapshot) -> dict[str, Any]:
    """Return the discovery message.

    An entity that this rig lacks is listed with only its platform. That makes Home Assistant delete
    the entity if an earlier message created it.
    """
    base = topics.base(broker.id)
    return {
        "device": {
            "identifiers": [f"poolclient-{broker.id}"],
            "name": f"poolclient {broker.id}",
            "model": ", ".join(dict.fromkeys(device.board for device in now.devices)),
            "sw_version": now.version,
        },
        "origin": {"name": "poolclient", "sw_version": now.version},
        "availability_topic": f"{base}/availability",
        "state_topic": f"{base}/state",
        "components": {
            key: {**component, "unique_id": f"poolclient-{broker.id}-{key}"}
            if is_offered
            else {"platform": component["platform"]}
            for key, is_offered, component in _components(broker, now)
        },
    }


def _components(broker: Broker, now: Snapshot) -> Iterator[tuple[str, bool, Component]]:
    def shows(platform: str, name: str, field: str, **more: Any) -> Component:
        template = f"{{{{ value_json.{field} }}}}"
        return {"platform": platform, "name": name, "value_template": template, **more}

    def shows_device(device: DeviceStatus, field: str, more: Component) -> Component:
        path = f"devices['{device.number}'].{field}"
        return shows("sensor", f"Device {device.number} {field}", path, **more)

    def command(name: str) -> dict[str, Any]:
        return {"command_topic": f"{topics.base(broker.id)}/{name}/set"}

    def attributes(*fields: str) -> dict[str, Any]:
        pairs = ", ".join(f"'{field}': value_json.{field}" for field in fields)
        return {
            "json_attributes_topic": f"{topics.base(broker.id)}/state",
            "json_attributes_template": "{{ {" + pairs + "} | tojson }}",
        }

    metered, steered = now.power.has_sensors, broker.commands
    states = {"device_class": "enum", "options": list(State)}
    states |= attributes("reason", "pause_reasons", "holds")
    for key, name, is_offered, more in (
        ("state", "State", True, states),
        ("pool", "Pool", True, {}),
        ("hashrate", "Hash rate", True, RATE),
        ("accepted_hashrate", "Accepted hash rate", True, RATE),
        ("accepted", "Accepted shares", True, COUNT),
        ("rejected", "Rejected shares", True, COUNT),
        ("stale", "Stale shares", True, COUNT),
        ("hardware_errors", "Hardware errors", True, COUNT),
        ("power", "Power", metered, POWER),
        ("energy", "Energy", metered, ENERGY),
        ("target_watts", "Power target", metered and not steered, WATTS),
    ):
        yield key, is_offered, shows("sensor", name, key, **more)
    problem = {"device_class": "problem", **attributes("problems")}
    yield "problem", True, shows("binary_sensor", "Problem", "problem", **problem)
    for device in now.devices:
        for field, more in {"temperature": HEAT, "power": POWER}.items():
            sensor = shows_device(device, field, more)
            yield f"device{device.number}_{field}", field in device.sensors, sensor
        if len(now.devices) > 1:
            # Devices may mine different algorithms, whose hashrates cannot be added up.
            for field, more in {"hashrate": RATE, "algorithm": {}}.items():
                yield f"device{device.number}_{field}", True, shows_device(device, field, more)

    watts = {**WATTS, "min": 0, "max": MOST_WATTS, "mode": "box", **command("watts")}
    duty = {"unit_of_measurement": "%", "min": 0, "max": 100, **command("duty")}
    pools = {"options": topics.pool_options(now), **command("pool")}
    clear = {"platform": "button", "name": "Clear power target", "payload_press": "None"}
    yield "mining", steered, shows("switch", "Mining", "mining", **command("mining"))
    yield "watts", steered and metered, shows("number", "Power target", "target_watts", **watts)
    yield "clear_watts", steered and metered, clear | command("watts")
    yield "duty", steered, shows("number", "Duty", "target_duty", **duty)
    yield "chosen_pool", steered, shows("select", "Chosen pool", "chosen_pool", **pools)
