#!/usr/bin/env bash
# Usage: unshare --net --mount balancer.sh PROGRAM
# The services of compose.replicas.yaml as plain processes, on the loopback of a network of their
# own. A local name server stands in for Docker's, so haproxy.cfg finds them by name.
source tests/package/common.sh
program=$1 token=shared-token
addresses=(127.0.1.1 127.0.1.2 127.0.1.3)
declare -A replicas

start_names() {
    ip link set lo up
    echo 'nameserver 127.0.0.11' >"$scratch/resolv.conf"
    mount --bind "$scratch/resolv.conf" /etc/resolv.conf
    { printf '%s mdpd\n' "${addresses[@]}" && echo '127.0.0.1 postgres'; } >"$scratch/hosts"
    dnsmasq --no-daemon --conf-file=/dev/null --no-resolv --no-hosts --addn-hosts="$scratch/hosts" \
        --listen-address=127.0.0.11 --bind-interfaces 2>/dev/null &
}

postgres_tool() {
    env --chdir=/ setpriv --reuid postgres --regid postgres --clear-groups \
        "$(pg_config --bindir)/$1" "${@:2}" >/dev/null
}

start_database() {
    install --directory --owner postgres "$scratch/database"
    echo "$PGPASSWORD" >"$scratch/password"
    postgres_tool initdb --no-sync --username mdpd --auth scram-sha-256 \
        --pwfile "$scratch/password" "$scratch/database"
    postgres_tool pg_ctl start --pgdata "$scratch/database" --log "$scratch/database/log" \
        --options '-h 127.0.0.1 -k "" -c fsync=off'
    postgres_tool createdb --host 127.0.0.1 --username mdpd mdpd
}

tear_down() {
    postgres_tool pg_ctl stop --pgdata "$scratch/database" --mode immediate
}

start_replica() {
    MDPD_TOKEN=$token MDPD_STORE=postgresql://mdpd@postgres/mdpd \
        "$program" --listen "$1:8080" --cores 1 2>"$scratch/$1.log" &
    replicas[$1]=$!
}

# HAProxy's port is open on every address, so it cannot share one with the replicas.
start_balancer() {
    sed 's/bind :8080/bind 127.0.0.1:8080/' docker/haproxy.cfg >"$scratch/haproxy.cfg"
    haproxy -dW -f "$scratch/haproxy.cfg" &>"$scratch/balancer.log" &
    url=http://127.0.0.1:8080
}

# A request's id starts with a prefix of its replica's.
replicas_answering() {
    for _ in {1..12}; do
        fetch /healthz --output /dev/null --write-out '%header{x-request-id}\n'
    done | cut -d- -f1 | sort -u | wc -l
}

# Prints the address of each replica that is solving.
busy_replicas() {
    for address in "${!replicas[@]}"; do
        if url=http://$address:8080 is_solving >/dev/null; then echo "$address"; fi
    done
}

is_any_busy() {
    busy_replicas | grep .
}

# The job ends only once it is cancelled, so an event that came before that was not held back.
streams_events_as_they_come() {
    local id reader
    id=$(endless_request | submit_job) || return
    fetch "/jobs/$id/events" --no-buffer >"$scratch/events" &
    reader=$!
    await grep '^event: progress' "$scratch/events" && ! grep '^event: end' "$scratch/events" &&
        fetch "/jobs/$id/cancel" --request POST && wait $reader && grep '^event: end' "$scratch/events"
}

# 60 MB of states that each pay 1 for ever, which is worth 2 at a gamma of one half.
passes_large_bodies() {
    awk 'BEGIN { print "state,action,next,probability,reward"
        for (s = 0; s < 3000000; s++) print s ",0," s ",1,1" }' >"$scratch/large.csv"
    fetch '/solve?gamma=0.5' --data-binary "@$scratch/large.csv" --header 'Content-Type: text/csv' \
        --header 'Accept: text/csv' |
        awk -F, '($2 - 2) ^ 2 < 1e-12 { right++ } END { exit right != 3000000 }'
}

stops_the_solve_of_a_client_that_leaves() {
    curl --silent --noproxy '*' --oauth2-bearer $token --data "$(endless_request)" $url/solve &
    await is_any_busy && kill $! && await prints "" busy_replicas
}

# The replica stays up, refusing new work, until its own request ends.
hides_a_draining_replica() {
    local client address
    fetch '/solve?time_limit=5' --data "$(endless_request)" >"$scratch/answer" &
    client=$!
    await is_any_busy && address=$(is_any_busy) && kill -TERM "${replicas[$address]}" || return
    unset "replicas[$address]"
    solves_many && wait $client && prints time_limit jq --raw-output .status "$scratch/answer"
}

solves_many() {
    for _ in {1..20}; do solves_frozenlake || return; done
}

finishes_the_job_of_a_killed_replica() {
    local id address
    id=$(endless_request | jq '.time_limit = 5' | submit_job) && await is_any_busy &&
        address=$(is_any_busy) && kill -KILL "${replicas[$address]}" && solves_many &&
        await fetch "/jobs/$id/result"
}

export PGPASSWORD='p@ss/word'
start_names
start_database
for address in "${addresses[@]}"; do start_replica "$address"; done
start_balancer

check "all three replicas get requests" await prints 3 replicas_answering
token=wrong check "a request needs the token" prints 401 status_of /jobs
check_service "through the balancer, the service"
check "events stream as they come" streams_events_as_they_come
check "a large body and a large answer pass" passes_large_bodies
check "a client that leaves stops its solve" stops_the_solve_of_a_client_that_leaves
check "no solve fails while a replica drains" hides_a_draining_replica
check "nor when one is killed, whose job another finishes" finishes_the_job_of_a_killed_replica
