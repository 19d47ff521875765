#!/usr/bin/env bash
# Usage: image.sh docker|buildah
# Builds the image, and runs it with a read-only root and one volume.
source tests/package/common.sh
# shellcheck source=tests/package/engine-buildah.sh
source "tests/package/engine-$1.sh"

started() {
    start_container "$@"
    await fetch /healthz || { container_log && false; }
}

logs() {
    container_log | grep -- "$1"
}

finishes_its_request_on_sigterm() {
    fetch '/solve?time_limit=3' --data "$(endless_request)" >"$scratch/answer" &
    local client=$!
    await is_solving && stop_container && wait $client &&
        prints time_limit jq --raw-output .status "$scratch/answer"
}

build_image
echo "The image holds $(($(image_bytes) / 1000000)) MB."
check "the image is under 40 MB" test "$(image_bytes)" -lt 40000000

started
check "it runs as user 65532" prints 65532 process_user
check "its health check passes" run_health_check
check "without a token it refuses" prints 401 status_of /solve --data @docs/examples/frozenlake.json
token=$(container_log | grep -oP 'Authorization: Bearer \K\w+')
check_service "with the token that it printed, the image"
# 80% of 1 GiB, less what is set aside.
check "it follows a cgroup of half a core and 1 GiB" logs '1 workers, 1 cores and a budget of 777 MiB'
check "on SIGTERM it finishes its request, and exits with 0" finishes_its_request_on_sigterm

token=chosen-token
started MDPD_TOKEN=$token
check "the volume keeps the job for the next container" has_frozenlake_result "$job"
check "a chosen token stays out of the log" prints "" logs $token
