#!/usr/bin/env bash
# Usage: fresh.sh BASE_SYSTEM
# Follows the manual from a git URL on a bare system, and installs its packages on another.
source tests/package/common.sh
source tests/package/system.sh
base_system=$1

# Makes NAME the system that `inside` runs on.
use_new_system() {
    use_system "$scratch/$1" "$base_system"
    first_program >"$root/root/first.c"
}

# check_server NAME COMMAND, with the word ADDRESS where the command is to listen.
check_server() {
    "${enter[@]}" "${2/ADDRESS/127.0.0.1:0}" &>"$scratch/server.log" &
    local server=$!
    url=$(await_url "$scratch/server.log" $server)
    check_service "$1"
    kill -KILL $server
    wait $server 2>/dev/null || true
}

check_library() {
    # shellcheck disable=SC2016
    check "the manual's program links to $1" prints "$(first_output)" \
        inside 'cc first.c $(pkg-config --cflags --libs mdpd) -o first && ./first'
}

use_new_system source
git -c safe.directory="$PWD" bundle create --quiet "$root/srv/mdpd.bundle" HEAD
check "git and make install" install_packages git make
check "the clone succeeds" inside 'git clone --bare /srv/mdpd.bundle /srv/mdpd.git
    git clone file:///srv/mdpd.git mdpd'
check_server "make run" "cd mdpd; make run ARGS='--listen ADDRESS'"
check "make install succeeds" inside 'make -C mdpd install'
check "make deb succeeds" inside 'make -C mdpd deb'
cp "$root"/root/mdpd/build/deb/*.deb "$scratch/"
check "lintian has no warning" lintian --allow-root --fail-on error,warning "$scratch"/*.deb
inside 'rm -r mdpd'
check_server "with the checkout gone, the installed program" 'mdpd --listen ADDRESS'
check_library "the installed library"

use_new_system packages
cp "$scratch"/*.deb "$root/srv/"
check "the program's package installs" install_packages '/srv/mdpd_*.deb'
check "it enables the service" test -L "$root/etc/systemd/system/multi-user.target.wants/mdpd.service"
check_server "the packaged program" 'mdpd --listen ADDRESS'
check "the library's packages install" install_packages '/srv/libmdpd*.deb gcc libc6-dev pkg-config'
check_library "the packaged library"
library=$(dpkg-deb --field "$scratch"/libmdpd[0-9]*.deb Package)
check "the packages purge" inside "dpkg --purge mdpd libmdpd-dev $library"
check "they leave no file" prints "" find "$root"/{usr,etc} -name '*mdpd*'
