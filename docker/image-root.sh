#!/usr/bin/env bash
# Usage: image-root.sh PROGRAM FOLDER EMBEDDED_PACKAGE...
# Fills FOLDER with all that the image holds: the program, the libraries it loads, and its user.
set -euo pipefail
program=$1 root=$2

install -D "$program" "$root/usr/bin/mdpd"
mkdir -p "$root/etc" "$root/var/lib/dpkg/status.d"
cp /etc/os-release "$root/etc/"
echo 'mdpd:x:65532:65532::/data:' >"$root/etc/passwd"
echo 'mdpd:x:65532:' >"$root/etc/group"

# Each library comes with its licence, and with the package record that image scanners read.
credit() {
    dpkg-query --status "$1" >"$root/var/lib/dpkg/status.d/$1"
    install -D -m 644 {,"$root"}"/usr/share/doc/$1/copyright"
}

for package in "${@:3}"; do
    credit "$package"
done
for library in $(ldd "$program" | grep -o '/[^ ]*'); do
    install -D "$library" "$root$library"
    file=$(realpath "$library")
    credit "$(dpkg-query --search "*${file#/usr}" | sed -n '/^diversion /!{s/:.*//p;q}')"
done
