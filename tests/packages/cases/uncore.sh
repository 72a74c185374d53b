#!/bin/sh
# Makes three of QEMU's blank PCI functions into a UBox, a mesh-to-memory box, and memory
# controllers at 0xC0000000, where the guest has nothing.
set -e
if ! grep -qs /uncore.service /proc/self/cgroup; then
	echo "This writes to PCI devices, so it runs only in the guest: make test-boot" >&2
	exit 1
fi
BUS=/sys/bus/pci/devices/0000:01

# pose FUNCTION ID: the daemon takes ids from sysfs, and all else from the device.
pose() {
	echo "$2" >"/run/$2"
	mount --bind /run/vendor "$BUS:$1/vendor"
	mount --bind "/run/$2" "$BUS:$1/device"
}

echo 0x8086 >/run/vendor
pose 00.0 0x3450
pose 00.1 0x3451
pose 0c.0 0x344a
printf '\200\001' | dd of=$BUS:00.1/config bs=1 seek=$((0xd0)) conv=notrunc status=none
