#!/bin/bash
# Installs pmugate into a fresh root in both ways, and measures there on the mounted simulator.
# shellcheck source=tests/packages/common.sh
. "$(dirname "$0")/common.sh"

if [ $$ != 1 ]; then
	echo "This mounts, so it runs only in namespaces of its own: make test-packages" >&2
	exit 1
fi

# measure CASES: runs them with no way to the checkout. Of the host's devices the root gets only
# harmless ones. The cgroups are there to give the simulator's stand-ins their shape.
measure() {
	# shellcheck disable=SC2016
	unshare --mount sh -ec '
		mount --bind "$0" "$0"
		mount -t proc proc "$0/proc"
		mount --rbind /sys/fs/cgroup "$0/sys/fs/cgroup" --mkdir
		mount -t tmpfs dev "$0/dev"
		for node in null zero urandom fuse; do
			touch "$0/dev/$node"
			mount --bind "/dev/$node" "$0/dev/$node"
		done
		cd "$0"
		pivot_root . mnt
		umount --lazy /mnt
		exec env -i PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/opt/test \
			PMUSIM_STATE=/tmp/machine sh -ec "
				pmusim create skx cores=1 threads=1
				chmod 666 /tmp/machine
				pmusim-mount -- sh /opt/test/measure.sh $1"' "$root" "$1"
}

in_clone() {
	make -s -C "$clone" -j"$(nproc)" "$@"
}

# Out of the clone come an installation for the site, one in Alice's home, and a client that
# speaks the next version of the protocol.
clone=$build/packages/clone staged=$build/packages/staged
rm -rf "$clone" "$staged"
git -c advice.detachedHead=false clone --quiet "file://$(git rev-parse --show-toplevel)" "$clone"
in_clone install DESTDIR="$staged/site"
in_clone install DESTDIR="$staged/own" PREFIX=/home/alice/.local
sed -i 's/^#define WIRE_VERSION .*/#define WIRE_VERSION 999/' "$clone/accessd/protocol.h"
in_clone --assume-old=accessd/protocol.h --assume-new=client/source/daemon/connection.c build/bin/pmugate
install -D "$clone/build/bin/pmugate" "$staged/own/home/alice/.local/bin/pmugate-next"
rm -rf "$clone"

echo "--- packages"
fresh_root
install_packages
cp -r "$staged/own/home" "$root"
measure from_packages

echo "--- clone"
fresh_root
tar -c -C "$staged/site" usr | tar -x -C "$root" --keep-directory-symlink
inside systemd-sysusers
inside usermod --append --groups pmugate alice
measure from_clone

rm -rf --one-file-system "$root" "$staged"
