#!/bin/sh
# The guest's first process: runs the suite's script, and powers off.
if [ $$ != 1 ]; then
	echo "This changes the kernel's settings, so it runs only in the guest: make test-guest" >&2
	exit 1
fi

/bin/busybox --install -s /bin
export PATH=/usr/bin:/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t securityfs security /sys/kernel/security
mount -t tmpfs tmp /tmp
exec </dev/null >/dev/ttyS1 2>&1

printf '%s\n' root:x:0:0::/:/bin/sh pmugate:x:900:900::/:/bin/sh alice:x:1001:1001::/:/bin/sh \
	bob:x:1002:1002::/:/bin/sh >/etc/passwd
printf '%s\n' root:x:0: pmugate:x:900: proc:x:901:pmugate >/etc/group

# shellcheck source=/dev/null
. /main.sh

stty sane </dev/ttyS1 # waits until all is sent
poweroff -f
