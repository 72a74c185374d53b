#!/bin/bash
# run.sh BUILD PROGRAM...: boots Debian's kernels in QEMU, with init.sh and these programs.
# KERNELS names other metapackages, and ONLY picks the cases whose names contain it.
set -euo pipefail
umask 022

here=$(dirname "$0")
build=$1
shift
work=$build/guest
root=$work/root
passed=0 failed=0 skipped=0

# Copies a program and its libraries.
add_program() {
	install -D "$1" "$root/usr/bin/${1##*/}"
	ldd "$1" | grep -o '/[^ ]*' | while read -r library; do
		[ -e "$root$library" ] || install -D "$library" "$root$library"
	done
}

make_root() {
	rm -rf "$root"
	mkdir -p "$root"/{dev,etc,proc,run,sys,tmp,usr/share}
	install -D "$(command -v busybox)" "$root/bin/busybox"
	ln -s busybox "$root/bin/sh"
	install "$here/init.sh" "$root/init"
	cp -r "$here/cases" "$here/helpers.sh" "$root"
	cp -r "$build/share/pmugate" "$root/usr/share"
	for program in "$@" "$(command -v setpriv)"; do
		add_program "$program"
	done
	printf '%s\n' "${ONLY:-}" >"$root/only"
	chmod -R a+rX "$root"
}

# Prints the package that a metapackage stands for today, if there is one.
package_of() {
	{ apt-cache depends "$1" 2>/dev/null || true; } | sed -n 's/^ *Depends: \(linux-image-.*\)/\1/p'
}

# Leaves vmlinuz and msr.ko in $work/PACKAGE.
fetch_kernel() (
	[ ! -e "$work/$1/vmlinuz" ] || exit 0
	rm -rf "${work:?}/$1"
	mkdir -p "$work/$1/deb"
	cd "$work/$1/deb"
	apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$1"
	dpkg-deb --fsys-tarfile ./*.deb | tar -x --wildcards '*/vmlinuz-*' '*/msr.ko*'
	find . -name msr.ko.xz -exec busybox unxz {} \;
	find . -name msr.ko -exec mv {} .. \;
	mv boot/vmlinuz-* ../vmlinuz
	rm -rf ../deb
)

# The kernel talks on the first serial port, and the cases on the second.
boot() {
	local kernel=$work/$1

	cp "$kernel/msr.ko" "$root"
	(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/root.cpio"
	: >"$kernel/serial"
	timeout --foreground 600 qemu-system-x86_64 -accel tcg -M q35 -m 384 -smp 2 \
		-cpu Skylake-Server -nic none -display none -monitor none -no-reboot \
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

for tool in qemu-system-x86_64 busybox cpio setpriv apt-get; do
	if ! command -v $tool >/dev/null; then
		echo "No $tool. On Debian for x86-64, run: .ci/setup qemu-system-x86 busybox-static cpio" >&2
		exit 1
	fi
done

make_root "$@"
for metapackage in ${KERNELS:-linux-image-cloud-amd64 linux-image-6.12-cloud-amd64}; do
	package=$(package_of "$metapackage")
	if [ -z "$package" ]; then
		echo "skipped $metapackage: not in the package lists; is 'apt-get update' due?"
		skipped=$((skipped + 1))
		continue
	fi
	echo "--- $package"
	fetch_kernel "$package"
	boot "$package"
done

echo "$passed passed, $failed failed, $skipped skipped"
[ $failed = 0 ] && [ $passed != 0 ]
