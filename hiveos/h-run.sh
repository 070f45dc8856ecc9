#!/usr/bin/env bash
# Runs the miner, after installing it from the wheel beside this file if that is still to do.
set -eo pipefail
cd "$(dirname "$0")"
source ./h-manifest.conf

find_python() {
    for python in python3 python3.{11..19}; do
        "$python" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null &&
            echo "$python" && return
    done
    echo "poolclient needs Python 3.11 or later, with venv: see hiveos.md in $PWD" >&2
    return 1
}

install_miner() {
    python=$(find_python)
    "$python" -m venv --clear venv
    venv/bin/pip install --no-cache-dir ./poolclient-*.whl
}

# xargs splits at spaces and honours quotes, as a shell does, but expands and runs nothing.
read_extra_arguments() {
    words=$(xargs --no-run-if-empty printf '%s\n' < "${CUSTOM_CONFIG_FILENAME%.toml}.arguments")
    while IFS= read -r word; do
        case $word in
            "") ;;
            POOLCLIENT_*=*) export "${word?}" ;;
            *) flags+=("$word") ;;
        esac
    done <<< "$words"
}

# HiveOS stops a miner with Ctrl-C, and then by closing its terminal. It starts it again unless it
# died of the Ctrl-C, and to the daemon a hang-up means "reload". So end it, and die of the signal.
stop_by() {
    kill "$miner" 2>/dev/null || true
    wait "$miner" || true
    trap - "$1"
    kill -s "$1" $$
}

mkdir -p "$(dirname "$CUSTOM_LOG_BASENAME")"
exec &> >(exec tee --append --ignore-interrupts "$CUSTOM_LOG_BASENAME.log")

[[ -x venv/bin/poolclient ]] || install_miner
flags=()
read_extra_arguments

venv/bin/poolclient run --config "$CUSTOM_CONFIG_FILENAME" "${flags[@]}" &
miner=$!
trap 'stop_by HUP' HUP
trap 'stop_by INT' INT
trap 'stop_by TERM' TERM
wait "$miner"
