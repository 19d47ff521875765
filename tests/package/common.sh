#!/usr/bin/env bash
# Sourced by the scripts here, which run from the top of the checkout.
set -euo pipefail

scratch=$(mktemp -d)
chmod 755 "$scratch"
passed=0 failed=0

# A script that starts more than background jobs defines its own.
tear_down() { :; }

finish() {
    local status=$? children
    set +e
    tear_down
    mapfile -t children < <(jobs -pr)
    ((${#children[@]})) && kill -KILL "${children[@]}"
    wait
    rm -rf --one-file-system "$scratch"
    echo "$passed passed, $((failed + (status != 0))) failed"
    exit $((failed || status))
} 2>/dev/null
trap finish EXIT
trap 'exit 130' INT TERM

# check CLAIM COMMAND... Errexit is off inside, so a function chains its steps with &&.
check() {
    if "${@:2}" >"$scratch/check.log" 2>&1; then
        echo "ok    $1"
        passed=$((passed + 1))
    else
        echo "FAIL  $1"
        tail -n 40 "$scratch/check.log"
        failed=$((failed + 1))
    fi
}

# prints EXPECTED COMMAND...
prints() {
    diff <(printf '%s' "${1:+$1$'\n'}") <("${@:2}" 2>&1)
}

# await COMMAND... tries until it succeeds, for PATIENCE seconds.
await() {
    local deadline=$((SECONDS + ${PATIENCE:-60}))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || { echo "Gave up waiting for: $*" >&2 && return 1; }
        sleep 0.1
    done
}

# await_url LOG PID prints the address of a starting server, or else its log.
await_url() {
    while ! grep -oPm1 'listening on \Khttp://[0-9.:]+' "$1"; do
        kill -0 "$2" || { cat "$1" >&2 && return 1; }
        sleep 0.1
    done
}

# fetch PATH [CURL FLAGS] asks the server at $url, with $token, from inside `${network[@]}`.
url='' token='' network=()
fetch() {
    "${network[@]}" curl --silent --show-error --fail-with-body --noproxy '*' --max-time 120 \
        ${token:+--header "Authorization: Bearer $token"} "$url$1" "${@:2}"
}

status_of() {
    fetch "$@" --output /dev/null --write-out '%{http_code}\n' 2>/dev/null || true
}

# Reads an answer. The start's value at gamma 0.8 is from textbook value iteration.
is_frozenlake_answer() {
    jq --exit-status --null-input 'input | .converged and (.values[0] - 0.0154343386 | fabs) < 1e-9'
}

solves_frozenlake() {
    fetch /examples/frozenlake | fetch /solve --data-binary @- | is_frozenlake_answer
}

# Reads a request, and prints the job's id.
submit_job() {
    fetch /jobs --data-binary @- | jq --exit-status --raw-output .id
}

has_frozenlake_result() {
    fetch "/jobs/$1/result" | is_frozenlake_answer
}

runs_a_job() {
    job=$(fetch /examples/frozenlake | submit_job) && await has_frozenlake_result "$job"
}

# Value iteration on a cycle of two states, which would need billions of steps.
endless_request() {
    echo '{"transitions": [[0, 0, 1, 1, 1], [1, 0, 0, 1, 0]], "gamma": 0.999999999,
        "algorithm": "value_iteration", "tolerance": 0}'
}

is_solving() {
    fetch /metrics | grep -E '^mdpd_workers_busy [1-9]'
}

serves_the_dashboard() {
    local file
    for file in src/web/*.{js,svg} src/web/*/*.{js,css}; do
        fetch "/web/${file#src/web/}" | cmp - "$file" || return
    done
    fetch / | cmp - src/web/index.html && fetch /web/chart.min.js | grep --count Chart.js
}

check_service() {
    check "$1 solves FrozenLake" solves_frozenlake
    check "$1 runs a job" runs_a_job
    check "$1 serves the dashboard" serves_the_dashboard
}

# The program in the library's manual, and what the manual says that it prints.
first_program() {
    sed -n '/^#include/,/^}/{p;/^}/q}' docs/library.md
}
first_output() {
    sed -n '/^\$ cc first\.c/{n;p}' docs/library.md
}
