#!/bin/bash
# What install.sh and boot.sh share. Both take the build folder as their argument.
set -euo pipefail
umask 022
export PATH=$PATH:/usr/sbin:/sbin

build=$(realpath "$1")
root=$build/packages/$(basename "$0" .sh)

inside() {
	env -i PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin chroot "$root" "$@"
}

# A copy of the cached root, with the simulator and the cases in /opt/test, and two users.
fresh_root() {
	rm -rf --one-file-system "$root"
	cp -a "$build/packages/root" "$root"
	mkdir -p "$root/opt/test"
	cp "$build"/tests/{pmusim,pmusim-mount,libpmusim-mounted.so,pmugate-accessd-sim} \
		tests/packages/cases/* tests/guest/helpers.sh "$root/opt/test"
	printf '%s\n' "${ONLY:-}" >"$root/only"
	chmod -R a+rX "$root/opt/test"
	inside useradd --create-home alice
	inside useradd --create-home bob
}

install_packages() {
	cp "$build"/dist/pmugate{,-accessd}_*.deb "$root/opt/test"
	inside sh -c 'dpkg --install /opt/test/*.deb'
	inside usermod --append --groups pmugate alice
}
