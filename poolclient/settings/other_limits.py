"""Other miners' limits on heat, hours and hardware that poolclient does not follow.

An operator relies on each such limit, and also on a worker's name. So ignoring any of them gets a
warning of its own, which gives the consequence and the cure. The readers of files and of flags both
use this table.
"""

import re

EVERY_DEVICE = (
    "every GPU mines, or the CPU if there is none; "
    "choose with --device, by the numbers of 'poolclient devices'"
)
CONSEQUENCES = {
    r"sched(ule)?(-start|-stop|r)?|(start|stop)-time": (
        "poolclient mines at all hours; give both ends of the period, as in --schedule 23:00-06:00"
    ),
    r"pause-on-active|(mine-)?(on|when)-idle|idle(-.*)?": (
        "poolclient also mines while the computer is in use; have the desktop's idle tool run "
        "'poolclient pause --hold desk', as docs/schedule.md shows"
    ),
    r"pause-on-battery": (
        "poolclient also mines on battery power; run 'poolclient pause --hold battery' when the "
        "computer is unplugged (see docs/schedule.md)"
    ),
    r"low-load|lhr-low-power": "the cards work at full load; give --duty or --watts",
    r"worker": "the pool sees no worker's name; give --worker",
    r"time-limit": "poolclient mines until it is stopped; give --time-limit",
    r"shares(-limit)?": "poolclient mines until it is stopped; give --shares",
    r"max-(diff|rate)": "poolclient mines whatever the network's difficulty and hashrate",
    r"no-cpu|disable-cpu": "the CPU mines if there is no GPU; --device gpu forbids that",
    r"no-(gpu|opencl|cuda|nvidia|amd)|disable-gpu(-amd|-nvidia|-intel)?": (
        "every GPU mines; give --device cpu, or the numbers of those that may"
    ),
    r"((opencl|cuda)-)?devices?(-hint)?|gpus?|gpu-(id|conf|platform)|(opencl-)?platform|index"
    r"|remove-disabled|hardware": EVERY_DEVICE,
    r"devicesbypcie|bus-reorder|opencl-order|(ab|pci)-indexing": (
        "a device's number may mean another card; --device takes those of 'poolclient devices'"
    ),
    r"(cpu-)?threads(-reduce|-conf)?|(cpu-)?max-threads-hint|max-cpu-usage": (
        "a CPU that mines uses all its threads; give --threads or --duty"
    ),
    r"cpu-affinity|(cpu|cpu-threads|miner)-priority": (
        "a CPU that mines uses any core, at low priority; give --threads, or start it with taskset"
    ),
    r"temp(erature)?-(target|overheat)|target-temp(erature)?|tt|tmax": (
        "no card is slowed to hold this temperature; --temperature-limit rests one that is too hot"
    ),
    r"(mem-)?temp(erature)?-(start|resume|hysteresis)|resume-temp|tstart": (
        "a hot card resumes 10 degrees below its limit; POOLCLIENT_POWER__HYSTERESIS changes that"
    ),
    r"tmode|mem-temp-limit|temp-limit tm\[.*": (
        "only the temperature of a card's core is watched; give --temperature-limit for the core"
    ),
    r"auto-(fan|gpu)|gpu-(fan|engine|memclock|memdiff|powertune|vddc)|fan(-?m(in|ax)|-control)?"
    r"|(lock-)?(cclock|mclock|cv)|(gpu|mem)-clock|pl|plimit|pow(er)?-?lim(it)?|pstate|mt"
    r"|[cm](clk|off)|clk-(core|mem)-(mhz|mv)|gpu-([cm]clock|[cm]offset|plimit|fan)[01]?"
    r"|exit-on-high-power|keepfan|fan-default-.*|clk-timing": (
        "the cards may run hotter: poolclient sets no clock, fan or power limit; "
        "give --watts or --temperature-limit"
    ),
    r"script-start|startup-script": (
        "no clock or limit that the script would set is in force; run it before poolclient"
    ),
    r"(.*-)?temp(erature)?-(limit|max|stop|cutoff)(-.*)?|(max|off|shutdown)-temp(erature)?"
    r"|gpu-(off|max)-temp(erature)?|tstop|tlimit|templimit(-mem)?": (
        "this limit protects nothing; --temperature-limit rests a card whose core is too hot"
    ),
}
BACKENDS = {"cpu": "no-cpu", "opencl": "no-gpu", "cuda": "no-gpu"}
"""Disabling one of these xmrig backends has the consequence of the flag that it maps to."""
NO_LIMIT = {"max-threads-hint": "100", "max-cpu-usage": "100", "time-limit": "-1", "tmode": "edge"}
"""With these values the keys limit nothing, so they need no warning."""
MEANINGFUL_AT_ZERO = re.compile(r".*(device|gpu|platform|index|priority).*")


def consequence_of_flag(flag: str) -> str | None:
    name = flag.removeprefix("--")
    matching = (text for keys, text in CONSEQUENCES.items() if re.fullmatch(keys, name))
    return next(matching, None)


def consequence_of_key(place: str, value: object) -> str | None:
    """Return the consequence of ignoring a key, or None if the key and its value limit nothing.

    `place` is the key's path in the file, such as `cpu.enabled`.
    """
    *parents, key = re.sub(r"\[\d+\]", "", place).replace("_", "-").split(".")
    backend = parents[-1] if parents and key == "enabled" else key
    word = str(value).strip().lower()
    if backend in BACKENDS:
        return consequence_of_flag(BACKENDS[backend]) if word in ("false", "0") else None
    if parents[-1:] == ["cpu"] and key in ("priority", "affinity"):
        key = f"cpu-{key}"
    elif parents[-1:] == ["cpu"] and type(value) is list:
        key = "cpu-threads"  # Under an algorithm's name, xmrig lists a core for each thread.
    is_off = word == "0" and not MEANINGFUL_AT_ZERO.fullmatch(key)
    if not value or is_off or word in ("false", "off", NO_LIMIT.get(key)):
        return None
    return consequence_of_flag(key)
