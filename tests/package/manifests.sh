#!/usr/bin/env bash
# Usage: unshare --net manifests.sh TOOLS
# Gives the Compose files to Compose, and the manifest to a real API server on a private loopback.
# Nothing is scheduled: there is no node.
source tests/package/common.sh
PATH=$(realpath "$1"):$PATH

# composes FILE CONDITION
composes() {
    docker-compose --env-file /dev/null --file "docker/$1" config --format json |
        jq --exit-status --null-input "input | $2"
}

is_refused() {
    ! composes "$1" true
}

start_api_server() {
    ip link set lo up
    openssl genrsa -out "$scratch/key.pem" 2>/dev/null
    echo 'test-token,tester,1,system:masters' >"$scratch/tokens.csv"
    etcd --data-dir "$scratch/etcd" --unsafe-no-fsync &>"$scratch/etcd.log" &
    kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir "$scratch" \
        --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
        --service-account-issuer test --service-account-{,signing-}"key-file=$scratch/key.pem" \
        --token-auth-file "$scratch/tokens.csv" &>"$scratch/api.log" &
    PATIENCE=180 await kube get --raw /readyz || { tail "$scratch/api.log" && false; }
}

kube() {
    HOME=$scratch kubectl --kubeconfig /dev/null --server https://127.0.0.1:6443 --token test-token \
        --certificate-authority "$scratch/apiserver.crt" "$@"
}

on_loopback='[.services[].ports[]?.host_ip] == ["127.0.0.1"]'
check "one node is published on loopback alone" composes compose.yaml "$on_loopback"
MDPD_TOKEN='' POSTGRES_PASSWORD=b check "replicas need a token" is_refused compose.replicas.yaml
export MDPD_TOKEN=a POSTGRES_PASSWORD=b
check "their balancer alone is published, on loopback" composes compose.replicas.yaml "$on_loopback"
check "there are three, read-only, with no shared volume" composes compose.replicas.yaml \
    '.services.mdpd | .deploy.replicas == 3 and .read_only and (.volumes | length) == 0'

start_api_server
kube create namespace test >/dev/null
kube label namespace test pod-security.kubernetes.io/warn=restricted >/dev/null
check "Kubernetes accepts the manifest under its restricted policy" \
    kube apply --namespace test --validate=strict --warnings-as-errors --filename docker/kubernetes.yaml
