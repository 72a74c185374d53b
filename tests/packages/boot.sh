#!/bin/bash
# boot.sh BUILD RELEASED: boots a root with the packages in QEMU, where systemd runs cases/units.sh.
# The second folder is what released.sh has left.
# shellcheck source=tests/packages/common.sh
. "$(dirname "$0")/common.sh"

# This kernel has NVMe and ext4 built in, so it needs no initramfs.
package=$(apt-cache depends linux-image-cloud-amd64 | sed -n 's/^ *Depends: \(linux-image-.*\)/\1/p')
release=${package#linux-image-}
kernel=$build/packages/$package

fetch_kernel() (
	rm -rf "$kernel"
	mkdir -p "$kernel"
	cd "$kernel"
	apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package"
	dpkg-deb --fsys-tarfile ./*.deb |
		tar -x --wildcards '*/vmlinuz-*' '*/msr.ko*' '*/cpuid.ko*' '*/modules.builtin*' '*/modules.order'
	rm ./*.deb
	mv boot/vmlinuz-* vmlinuz
)

[ -e "$kernel/vmlinuz" ] || fetch_kernel
fresh_root
install_packages
cp -r "$2" "$root/opt/test/released"
chmod -R a+rX "$root/opt/test/released"
inside systemctl --quiet disable munge slurmctld slurmd
find "$kernel" -type d -name modules -exec cp -r {} "$root/usr/lib" \;
inside depmod "$release"
cp tests/packages/cases/*.service "$root/etc/systemd/system"
inside systemctl --quiet enable cases.service uncore.service
# Without KVM these take minutes, and nothing here needs them.
inside systemctl --quiet mask systemd-udev-trigger.service systemd-udevd.service \
	systemd-udevd-{control,kernel}.socket \
	getty.target ldconfig.service systemd-hwdb-update.service systemd-journal-catalog-update.service
rm -r "$root/usr/lib/systemd/system-generators"
rm -f "$root.img"
mke2fs -q -t ext4 -d "$root" "$root.img" 800M
rm -rf --one-file-system "$root"

# boot KERNEL-OPTION: the kernel talks on the first serial port, and the cases on the second. The
# three blank PCI functions are for cases/uncore.sh.
boot() {
	echo "--- $1"
	: >"$root.serial"
	timeout --foreground 1200 qemu-system-x86_64 -accel tcg -M q35 -m 512 -smp 2 \
		-cpu Icelake-Server,model=106,-cx16 -nic none -vga none -display none -monitor none -no-reboot \
		-serial "file:$root.console" -serial "file:$root.serial" \
		-drive "file=$root.img,format=raw,if=none,id=root,snapshot=on" -device nvme,drive=root,serial=0 \
		-device pci-bridge,id=uncore,chassis_nr=1,shpc=off \
		-device pci-testdev,bus=uncore,addr=0.0,multifunction=on \
		-device pci-testdev,bus=uncore,addr=0.1 -device pci-testdev,bus=uncore,addr=c.0 \
		-kernel "$kernel/vmlinuz" \
		-append "root=/dev/nvme0n1 rootwait rw init=/lib/systemd/systemd console=ttyS0 quiet panic=-1 mitigations=off $1" \
		</dev/null 2>"$root.qemu" || true

	tr -d '\r' <"$root.serial" | tee "$root.output"
	if ! grep -qx finished "$root.output"; then
		echo "FAILED the guest did not finish:"
		cat "$root.qemu" "$root.console"
		return 1
	fi
	grep -q '^passed ' "$root.output" && ! grep -q '^FAILED ' "$root.output"
}

status=0
boot systemd.unified_cgroup_hierarchy=1 || status=1
boot systemd.unified_cgroup_hierarchy=0 || status=1
rm "$root.img"
exit $status
