#!/usr/bin/env bash
# Sets khs and stats from the daemon's status. HiveOS's agent sources this, so it must not exit,
# nor set anything else.

stats=$(
    source "$(dirname "${BASH_SOURCE[0]}")/h-manifest.conf"
    curl --silent --fail --max-time 5 --noproxy '*' \
        "http://127.0.0.1:$CUSTOM_API_PORT/api/v1/status" | jq --compact-output '
        def if_known(f): if . == null then null else f end;
        def hex: reduce (explode[] | if . > 96 then . - 87 else . - 48 end) as $d (0; 16 * . + $d);

        # HiveOS adds up the rates in a list, so each algorithm has its own: hs, hs2 and hs3.
        def rates($name):
            [.devices[] | if (.algorithm // $name) == $name then .hashrate else 0 end];
        def further($name; $n): {
            "algo\($n)": $name,
            "hs\($n)": rates($name),
            "hs_units\($n)": "hs",
            "total_khs\($n)": (rates($name) | add / 1000)
        };

        (.pools | map(select(.state == "connected")) + . | .[0]) as $pool
        | ([.devices[] | select(.number as $n | $pool.devices // [] | any(. == $n)) | .algorithm]
            | .[0] // $pool.algorithm) as $main
        | ([.devices[].algorithm // empty] - [$main] | unique) as $others
        | {
            hs: rates($main),
            hs_units: "hs",
            temp: [.devices[].temperature | if_known(. + 0.5 | floor)],
            fan: [.devices[].fan | if_known(100 * . + 0.5 | floor)],
            bus_numbers: [.devices[].pci_address | if_known(split(":")[1] | hex)],
            uptime: (.uptime | floor),
            ar: [.shares.accepted, .shares.rejected + .shares.stale],
            algo: $main,
            ver: .version
        }
        + (if $others[0] then further($others[0]; 2) else {} end)
        + (if $others[1] then further($others[1]; 3) else {} end)'
)
stats=${stats:-null}
# shellcheck disable=SC2034  # The agent reads it.
khs=$(jq '(.hs // [] | add // 0) / 1000' <<< "$stats")
