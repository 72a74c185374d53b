#!/bin/bash
# run.sh BUILD PROGRAM...: boots Debian's kernels in QEMU, with the cases and these programs.
# KERNELS names other metapackages, and ONLY picks the cases whose names contain it.
set -euo pipefail
umask 022

here=$(dirname "$0")
build=$1
shift
work=$build/guest
root=$work/root
passed=0 failed=0 skipped=0

# shellcheck source=tests/guest/image.sh
. "$here/image.sh"

# The kernel talks on the first serial port, and the cases on the second.
boot() {
	local kernel=$work/$1

	pack_root "$kernel" "$work/root.cpio"
	: >"$kernel/serial"
	# QEMU 7.2 can leave rubbish in the flags after cmpxchg16b, and the kernel's allocator then
	# dies of a double fault. Without cx16, Linux does not use that instruction.
	timeout --foreground 600 qemu-system-x86_64 -accel tcg -M q35 -m 384 -smp 2 \
		-cpu Skylake-Server,-cx16 -nic none -display none -monitor none -no-reboot \
		-serial "file:$kernel/console" -serial "file:$kernel/serial" \
		-kernel "$kernel/vmlinuz" -initrd "$work/root.cpio" \
		-append "console=ttyS0 quiet panic=-1 mitigations=off" </dev/null 2>"$kernel/qemu" || true
	tr -d '\r' <"$kernel/serial" | tee "$kernel/output"

	passed=$((passed + $(grep -c '^passed ' "$kernel/output" || true)))
	failed=$((failed + $(grep -c '^FAILED ' "$kernel/output" || true)))
	skipped=$((skipped + $(grep -c '^skipped ' "$kernel/output" || true)))
	if ! grep -qx finished "$kernel/output"; then
		echo "FAILED the guest did not finish:"
		cat "$kernel/qemu" "$kernel/console"
		failed=$((failed + 1))
	fi
}

need_tools qemu-system-x86_64
make_root "$here/cases/all.sh" "$@"
cp -r "$here/cases" "$here/helpers.sh" "$root"
printf '%s\n' "${ONLY:-}" >"$root/only"
for metapackage in ${KERNELS:-linux-image-cloud-amd64 linux-image-6.12-cloud-amd64}; do
	package=$(package_of "$metapackage")
	if [ -z "$package" ]; then
		echo "skipped $metapackage: not in the package lists; is 'apt-get update' due?"
		skipped=$((skipped + 1))
		continue
	fi
	echo "--- $package"
	fetch_kernel "$package" msr
	boot "$package"
done

echo "$passed passed, $failed failed, $skipped skipped"
[ $failed = 0 ] && [ $passed != 0 ]
