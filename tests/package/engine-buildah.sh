#!/usr/bin/env bash
# What image.sh needs of an engine, done without one. buildah builds the image on BASE_SYSTEM. Its
# entry point then runs as process 1 of new namespaces, with the image's own user and environment.
# The cgroup's files are stand-ins, since nothing here makes a real group.
: "${scratch:?}" "${BASE_SYSTEM:?}"
root=$scratch/root volume=$scratch/volume

buildah() {
    command buildah --root "$scratch/storage" --runroot "$scratch/run" "$@"
}

# Prints a field of the image's configuration, one value a line.
setting() {
    jq --raw-output ".Docker.config | $1" "$scratch/image.json"
}

build_image() {
    local container
    container=$(buildah from scratch)
    buildah add --quiet "$container" "$BASE_SYSTEM" /
    buildah commit --quiet --rm "$container" base >/dev/null
    buildah bud --isolation chroot --format docker --pull-never --build-arg BASE=base \
        --file docker/Dockerfile --tag mdpd-test . >"$scratch/build.log" 2>&1 ||
        { tail -n 40 "$scratch/build.log" && false; }
    buildah inspect --type image mdpd-test >"$scratch/image.json"
    container=$(buildah from --pull-never mdpd-test)
    cp --archive "$(buildah mount "$container")" "$root"
    buildah rm "$container" >/dev/null
    # As an engine does, start the volume from the image's folder and add the mount points.
    cp --archive "$root$(setting '.Volumes | keys[0]')" "$volume"
    mkdir -p "$root"/{proc,dev,sys/fs/cgroup}
    echo '50000 100000' >"$root/sys/fs/cgroup/cpu.max"
    echo $((1 << 30)) >"$root/sys/fs/cgroup/memory.max"
}

image_bytes() {
    du --summarize --bytes "$root" | cut -f1
}

# become_image NAME=VALUE... COMMAND...
become_image() {
    ip link set lo up
    mount --bind --read-only "$root" "$root"
    mount --bind "$volume" "$root/data"
    mount --rbind /dev "$root/dev"
    mount --types proc proc "$root/proc"
    exec env --ignore-environment "$@"
}

# start_container [NAME=VALUE...]
start_container() {
    local entry
    mapfile -t environment < <(setting '.Env[]')
    mapfile -t entry < <(setting '.Entrypoint[], .Cmd[]')
    enter=("$(command -v chroot)" --userspec "$(setting .User)" "$root")
    export -f become_image
    root=$root volume=$volume unshare --mount --net --pid --fork --kill-child \
        bash -ec 'become_image "$@"' - "${environment[@]}" "$@" "${enter[@]}" "${entry[@]}" \
        &>"$scratch/container.log" &
    supervisor=$!
    # shellcheck disable=SC2034 # for fetch
    url=$(await_url "$scratch/container.log" $supervisor) url=${url/0.0.0.0/127.0.0.1}
    server=$(pgrep --parent $supervisor)
    network=(nsenter --target "$server" --net)
}

container_log() {
    cat "$scratch/container.log"
}

process_user() {
    stat --format %u "/proc/$server"
}

run_health_check() {
    local command
    mapfile -t command < <(setting '.Healthcheck.Test[1:][]')
    "${network[@]}" --mount --pid env --ignore-environment "${environment[@]}" "${enter[@]}" \
        "${command[@]}"
}

# Succeeds if the server does.
stop_container() {
    kill -TERM "$server" && wait "$supervisor"
}

tear_down() {
    buildah rm --all >/dev/null
    umount --quiet "$scratch/storage/overlay"
}
