"""Other miners' flags that poolclient does not follow, each with the reason.

Most are ignored with a warning. A flag is refused instead if ignoring it would change what is mined
or who can see the miner, and the error says what to write in its place.
"""

import argparse
import logging
from collections.abc import Mapping
from typing import Any

from poolclient.cli.arguments import Parser
from poolclient.settings.other_limits import consequence_of_flag

log = logging.getLogger(__name__)

SELF_TUNING = "launches size themselves (see 'poolclient tune')"
PERSISTENT = "it never gives up on a pool, and goes back to the first"
IGNORED = {
    SELF_TUNING: """
        -I -i --intensity -X --xintensity --rawintensity --worksize -g --gpu-threads
        --thread-concurrency --lookup-gap --shaders -v --vectors --launch-config -L --opencl --cuda
        --huge-pages --no-huge-pages --disable-huge-pages --disable-msr-tweaks --mode --keepfree
        --tune --gpu-intensity --gpu-boost --gpu-auto-tune --gpu-tweak-profile --gpu-progpow-safe
        --cpu-threads-intensity --eth-config --prog-config --cn-config --auto-tune --eth-aggr-mode
        --eth-no-ramp-up --enable-compute --set-compute-mode --init-style --gpu-init-mode
        --lhr-tune --lhr-autotune-mode --lhrtune --lhrwait --lhrv3boost --singlethread
        --auto-tune-runs --allow-large-alloc --alloc-patch --no-lean --no-interleave --prog-strict
        --nr-cu-override --eth-direct-abort --eth-micro-delay --eth-no-4gb-kernels --eth-ramp-up
        --prog-ramp-up --prog-no-ramp-up
        """,
    "it makes and checks its datasets by itself": """
        --dag-build-mode --dataset-mode --extra-dag-epoch --dagdelay --disable-dag-verify
        --enablezilcache --4g-alloc-size --ergo-prebuild --autolykos2-prebuild --autolykos2-preload
        --autolykos-prebuild --ethash-cache-dag --kawpow-cache-dag --eth-dag-cache --eth-dag-buf
        --eth-dag-slowdown --eth-alloc-epoch --eth-stagger --gpu-table-slow-build
        --autolykos-mem-adjust --autolykos-slowdown --eth-big-mode-adjust --eth-4g-max-alloc
        --eth-dag-alloc-patch --eth-dag-cache-resv --eth-dag-cache-verify --eth-no-stagger
        --prog-dag-slowdown --prog-stagger --prog-no-stagger
        """,
    PERSISTENT: """
        -r --retries -R --retry-pause --timeout --failover-only --no-extranonce -s --scan-time
        -E --expiry -Q --queue --no-submit-stale --no-longpoll --retry-time --give-up-limit
        --main-pool-reconnect --back-to-main-pool-sec --job-timeout --max-latency --keep-gpu-busy
        --reconnect-on-fail-shares --exit-on-connection-lost --pool-connect-TO --pool-rpc-TO
        --pool-max-rejects --max-rejected-shares --enable-restart-on-rejected --max-no-share-sent
        --pool-share-limit-ms
        """,
    "it checks every share on the host, and sends those that the pool may still take": """
        --send-stales --no-stale-submit --validate-shares --cpu-check --no-cpu-check
        """,
    "it restarts a failed device by itself, and runs no scripts (see --notify)": """
        --watchdog --watchdogscript --watchdog-script --watchdog-disabled --watchdog-exit-mode
        --no-watchdog --disable-worker-watchdog --reboot-script-gpu-watchdog --exit-on-cuda-error
        --script-exit --script-crash --script-low-hash --script-epoch-change --event-script
        --eth-hashwatch
        """,
    "the URL decides the protocol, and a node is asked what it supports": """
        --no-getwork --no-stratum --no-gbt --pool-no-ensub --disable-extranonce-subscribe
        """,
    "set the pool's report_hashrate": "--no-hashrate-report --eth-hash-report --prog-hash-report",
    "it always checks certificates; give a self-signed pool's --tls-fingerprint": "--no-strict-ssl",
    "it takes no fee": "--donate-level --donate-over-proxy --dev-location",
    "it never updates itself": "--autoupdate",
    "its log has one level of detail (see --plain and --log-file)": """
        -l -q --quiet -D --debug --verbose --log --print-time -S --syslog --extended-log
        --log-file-mode --log-interval --log-rotate --longstats --shortstats --statsformat --hstats
        --vstats --digits --timeprint --compactaccept --basecolor --force-colors --short-stats
        --high-score --long-timestamps --stats-interval --gpu-report-interval --hide-date
        --gpu-report-interval-s --no-new-block-info --hashrate-avr --hashrate-avg --sharerate-avr
        --temperature-color --temperature-color-mem --pcie-fmt --clk-debug --fan-debug
        """,
    "see --cgminer-api and --http": """
        -b --api-bind --api-allow --api-network --http-enabled --apiport --apihost --api-enable
        --api-rig-name --api-bind-http --api-bind-telnet --api-read-only --api-key --cm-api-listen
        --cm-api-password -J --json-response
        """,
}
LIMITS = """
    --no-cpu --disable-cpu --disable-gpu-amd --disable-gpu-nvidia --disable-gpu-intel --gpu-id
    --gpu-platform --platform --hardware --bus-reorder --devicesbypcie --ab-indexing --pci-indexing
    --cpu-priority --cpu-affinity --cpu-max-threads-hint --max-cpu-usage --cpu-threads-priority
    --cpu-threads-reduce --miner-priority --low-load --pause-on-active --pause-on-battery
    --gpu-engine --gpu-memclock --gpu-powertune --gpu-vddc --gpu-fan --auto-fan --auto-gpu
    --cclock --mclock --lock-cclock --lock-mclock --cv --lock-cv --pstate --mt --cclk --mclk --coff
    --moff --gpu-cclock0 --gpu-mclock0 --gpu-coffset0 --gpu-moffset0 --gpu-plimit0 --gpu-fan0
    --clk-core-mhz --clk-core-mv --clk-mem-mhz --clk-mem-mv --fan --fan-control --pl --plimit
    --keepfan --fan-default-polaris --fan-default-vega --fan-default-vega2 --fan-default-navi
    --fan-default-big-navi --clk-timing --opencl-order
    --lhr-low-power --exit-on-high-power --script-start --startup-script
    --temp-target --temp-overheat --tlimit --tmode --mem-temp-limit --shutdown-temperature
    --tstart --temperature-start --temp-resume --mem-temp-resume
    """
"""These flags limit heat, hours, power or hardware, so each gets a warning of its own."""
ONE_COIN = "a device mines one coin: leave out the second coin's flags, pool and login"
REFUSED = {
    "--variant --eth-variant-mode --fork-at": "name the algorithm with -a",
    "--nfactor -N --param-n": "write -a scrypt:N, where N is 2 to the power of the N-factor",
    "-m -f --diff-multiplier --diff-factor": "set the pool's difficulty_multiplier",
    "--benchmark --bench": "run 'poolclient bench'",
    "--dry-run": "run 'poolclient check'",
    "-n --ndevs --list-devices --devices-info": "run 'poolclient devices'",
    "--list-coins --list-algos --list-algorithms": "run 'poolclient coins'",
    "-B --background": "run it as a service",
    "--load-balance --balance --rotate --round-robin -U --quota --pool-strategy --pool-ratio": (
        "further pools are backups"
    ),
    "--http-access-token": "reading needs no token; POOLCLIENT_HTTP__TOKEN guards the controls",
    "--no-sni --dns-https-server --dns-https --dns-over-https": (
        "the pool's name is visible on the network: hide it with --proxy, or write the line without"
        " such flags"
    ),
    "--dual-algo --dual-algo-mode --dual-mode --url2 --user2 --pass2 --worker2 --a2 --a3": ONE_COIN,
    "--dualmode --dualpool --dualuser --dualpass --dualworker --dualtls --dualfactor": ONE_COIN,
    "--zil --zil-start --zil-end --zil-enable --zil-pool --zil-wallet --zil-esm": ONE_COIN,
    "--ton --ton-end --kas --kas-end --iron --iron-end --alph --alph-end": ONE_COIN,
}
HARMLESS_VALUES = {"--dualmode": "none", "--dns-over-https": "0", "--pool-strategy": "priority"}
"""With these values, flags that are otherwise refused ask for what poolclient does anyway."""


class _Ignore(argparse.Action):
    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        ignore(options, str(flag), self.const)


class _Refuse(argparse.Action):
    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        if value is not None and value.lower() == HARMLESS_VALUES.get(str(flag)):
            ignore(options, f"{flag} {value}", "that is how it always works")
        else:
            options.refused = {**options.refused, flag: self.const}


def ignore(options: argparse.Namespace, flag: str, why: str | None) -> None:
    """Note that a flag is ignored. A limit has no `why`, since its name decides its warning."""
    options.ignored = {**options.ignored, flag: why}


def add_arguments(parser: Parser) -> None:
    def add(flags: str, action: type[argparse.Action], why: str | None) -> None:
        hidden: dict[str, Any] = dict.fromkeys(("dest", "help"), argparse.SUPPRESS)
        parser.add_argument(*flags.split(), action=action, nargs="?", const=why, **hidden)

    parser.set_defaults(ignored={})
    for why, flags in IGNORED.items():
        add(flags, _Ignore, why)
    add(LIMITS, _Ignore, None)
    for flags, instead in REFUSED.items():
        add(flags, _Refuse, instead)


def warn_of_ignored(reasons: Mapping[str, str | None]) -> None:
    for why in filter(None, dict.fromkeys(reasons.values())):
        flags = ", ".join(flag for flag, reason in reasons.items() if reason == why)
        log.warning("ignoring %s: %s", flags, why)
    for flag in (flag for flag, why in reasons.items() if why is None):
        log.warning("%s is ignored, so %s", flag, consequence_of_flag(flag))
