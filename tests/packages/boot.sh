#!/bin/bash
# Boots a root with the packages in QEMU, where systemd runs cases/units.sh.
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
mke2fs -q -t ext4 -d "$root" "$root.img" 500M
rm -rf --one-file-system "$root"

# The kernel talks on the first serial port, and the cases on the second. The three blank PCI
# functions are for cases/uncore.sh.
: >"$root.serial"
timeout --foreground 1200 qemu-system-x86_64 -accel tcg -M q35 -m 512 -smp 2 \
	-cpu Icelake-Server,model=106,-cx16 -nic none -vga none -display none -monitor none -no-reboot \
	-serial "file:$root.console" -serial "file:$root.serial" \
	-drive "file=$root.img,format=raw,if=none,id=root,cache=unsafe" -device nvme,drive=root,serial=0 \
	-device pci-bridge,id=uncore,chassis_nr=1,shpc=off \
	-device pci-testdev,bus=uncore,addr=0.0,multifunction=on \
	-device pci-testdev,bus=uncore,addr=0.1 -device pci-testdev,bus=uncore,addr=c.0 \
	-kernel "$kernel/vmlinuz" \
	-append "root=/dev/nvme0n1 rootwait rw init=/lib/systemd/systemd console=ttyS0 quiet panic=-1 mitigations=off" \
	</dev/null 2>"$root.qemu" || true
rm "$root.img"

tr -d '\r' <"$root.serial" | tee "$root.output"
if ! grep -qx finished "$root.output"; then
	echo "FAILED the guest did not finish:"
	cat "$root.qemu" "$root.console"
	exit 1
fi
grep -q '^passed ' "$root.output" && ! grep -q '^FAILED ' "$root.output"
