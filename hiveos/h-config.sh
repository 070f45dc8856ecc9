#!/usr/bin/env bash
# Turns the flight sheet into a settings file, and saves its extra arguments for h-run.sh.
#
# HiveOS sources this with the manifest and the flight sheet in scope; a subshell keeps our umask
# and exports from it. jq does all the quoting, since a JSON string is also a TOML string.
(
    umask 077
    export CUSTOM_ALGO CUSTOM_API_PORT CUSTOM_PASS CUSTOM_TEMPLATE CUSTOM_URL

    printf '%s\n' "${CUSTOM_USER_CONFIG-}" > "${CUSTOM_CONFIG_FILENAME%.toml}.arguments"
    jq --null-input --raw-output '
        def setting($key; $value): select(($value // "") != "") | "\($key) = \($value | tojson)";

        setting("algorithm"; env.CUSTOM_ALGO),
        setting("http.listen"; "127.0.0.1:\(env.CUSTOM_API_PORT)"),
        (env.CUSTOM_URL // "" | scan("\\S+") as $url
            | "\n[[pools]]",
            setting("url"; $url),
            setting("user"; env.CUSTOM_TEMPLATE),
            setting("password"; env.CUSTOM_PASS))
    ' > "$CUSTOM_CONFIG_FILENAME"
)
