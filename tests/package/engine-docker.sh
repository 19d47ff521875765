#!/usr/bin/env bash
# What image.sh needs of an engine, done by Docker.
name=mdpd-test-$$

build_image() {
    docker build --file docker/Dockerfile --tag mdpd-test ${BASE:+--build-arg "BASE=$BASE"} .
}

image_bytes() {
    docker image inspect --format '{{.Size}}' mdpd-test
}

# start_container [NAME=VALUE...]
start_container() {
    docker rm --force $name &>/dev/null || true
    docker run --detach --name $name --read-only --cap-drop ALL --cpus 0.5 --memory 1g \
        --volume $name:/data --publish 127.0.0.1::8080 "${@/#/--env=}" mdpd-test >/dev/null
    # shellcheck disable=SC2034 # for fetch
    url=http://$(docker port $name 8080)
}

container_log() {
    docker logs $name 2>&1
}

process_user() {
    docker top $name -o uid,pid | awk 'NR == 2 { print $1 }'
}

run_health_check() {
    await prints healthy docker inspect --format '{{.State.Health.Status}}' $name
}

# Succeeds if the server does.
stop_container() {
    docker kill --signal TERM $name >/dev/null && prints 0 docker wait $name
}

tear_down() {
    docker rm --force $name
    docker volume rm $name
} >/dev/null
