#!/bin/bash
# run.sh BUILD PROGRAM...: runs the tests in this folder, in guests that have these programs.
# ONLY picks the tests whose names contain it.
set -euo pipefail
umask 022

here=$(dirname "$0")
build=$(realpath "$1")
shift
root=$build/guest/counters-root

# The hooks have the prototypes of this release. The kernels for the cloud lack the uncore drivers.
metapackage=linux-image-6.12-amd64

# shellcheck source=tests/guest/image.sh
. "$here/../image.sh"

# Debian's System.map is empty, so a plain boot has to tell the addresses.
read_symbols() {
	timeout --foreground 600 qemu-system-x86_64 -accel tcg -M q35 -m 512 -nodefaults -no-reboot \
		-display none -serial "file:$kernel/console" -serial "file:$kernel/serial" \
		-kernel "$kernel/vmlinuz" -initrd "$kernel/root.cpio" \
		-append "console=ttyS0 quiet panic=-1 nokaslr task=symbols" </dev/null
	if ! grep -q ' pv_ops' "$kernel/serial"; then
		echo "The kernel did not list its symbols:" >&2
		cat "$kernel/serial" "$kernel/console" >&2
		exit 1
	fi
	mv "$kernel/serial" "$kernel/symbols"
}

PATH=$PATH:/usr/sbin
need_tools qemu-system-x86_64 perf setcap
package=$(package_of $metapackage)
if [ -z "$package" ]; then
	echo "$metapackage is not in the package lists; is 'apt-get update' due?" >&2
	exit 1
fi
kernel=$build/guest/$package

echo "--- $package, on the simulator's counters"
fetch_kernel "$package" msr cpuid rapl intel-uncore intel-cstate
make_root "$here/main.sh" "$@" "$(command -v perf)" "$(command -v setcap)"
pack_root "$kernel" "$kernel/root.cpio"
[ -e "$kernel/symbols" ] || read_symbols
PMUGATE_BUILD=$build PMUGATE_KERNEL=$kernel exec "${PYTEST:-pytest-3}" "$here" -k "${ONLY:-}"
