#!/bin/sh
# The shipped units, under systemd in the guest.
if ! grep -qs /cases.service /proc/self/cgroup; then
	echo "This changes the system, so it runs only in the guest: make test-boot" >&2
	exit 1
fi
exec </dev/null >/dev/ttyS1 2>&1

# shellcheck source=tests/guest/helpers.sh
. /opt/test/helpers.sh
# The machine is where the unit lets the daemon write already.
export PATH="$PATH:/opt/test" PMUGATE_SOCKET=/run/pmugate/accessd.sock PMUSIM_STATE=/run/pmugate/machine
UNCORE=/sys/bus/pci/devices/0000:01

in_job() {
	echo 0 >/sys/fs/cgroup/system.slice/job.service/cgroup.procs
	exec setpriv --reuid alice --regid alice --init-groups "$@"
}

main_pid() {
	systemctl show --property MainPID --value pmugate-accessd
}

answers() {
	pmugate status >status.out 2>&1
}

answers_or_failed() {
	answers || systemctl --quiet is-failed pmugate-accessd
}

# restart [SETTING...]: with these added to the shipped unit.
restart() {
	mkdir -p /run/systemd/system/pmugate-accessd.service.d
	printf '%s\n' '[Unit]' StartLimitIntervalSec=0 '[Service]' "$@" \
		>/run/systemd/system/pmugate-accessd.service.d/test.conf
	systemctl daemon-reload
	systemctl restart pmugate-accessd
	eventually answers_or_failed
}

# pose FUNCTION ID: the daemon takes ids from sysfs, and all else from the device.
pose() {
	echo 0x8086 >/run/vendor
	echo "$2" >"/run/$2"
	mount --bind /run/vendor "$UNCORE:$1/vendor"
	mount --bind "/run/$2" "$UNCORE:$1/device"
}

# A UBox, a mesh-to-memory box, and memory controllers at 0xC0000000, where QEMU has nothing.
make_uncore() {
	pose 00.0 0x3450
	pose 00.1 0x3451
	pose 0c.0 0x344a
	printf '\200\001' | dd of=$UNCORE:00.1/config bs=1 seek=$((0xd0)) conv=notrunc status=none
}

holds_devices() {
	ls -l "/proc/$(main_pid)/fd" >files.out
	cat "/proc/$(main_pid)/maps" >maps.out
	says files '^lrwx.* /dev/cpu/0/msr$' && says files '^lrwx.* /dev/cpu/1/msr$' &&
		says files '^lrwx.*01:0c.0/config$' && says maps 'rw-s c00.* /dev/mem$'
}

reads_cpuset() {
	(in_job pmugate doctor) >doctor.out 2>&1 || true
	says doctor 'job.service has 1 of the 2 CPUs'
}

starts_at_boot() {
	eventually answers
	cat "/proc/$(main_pid)/status" >process.out
	says process "^Uid:(\s$(id -u pmugate)){4}$"
	says process '^CapPrm:\s0+$'
	[ -c /dev/cpu/0/cpuid ]
	exits 0 systemctl reload pmugate-accessd
	fails systemctl is-active pmugate-monitor
}

opens_devices() {
	restart
	journalctl -u pmugate-accessd -o cat >log.out
	holds_devices
}

# Each is a usual way to harden a unit, and shows that the two checks above can fail.
broken_by() {
	restart Restart=no "$1"
	! { answers && holds_devices && reads_cpuset; }
}

# QEMU has no counters, so from here on the unit runs the daemon with the simulator linked in.
simulate() {
	pmusim create skx sockets=1 cores=2 threads=1 real-cgroups
	chmod 666 "$PMUSIM_STATE"
	restart ExecStart= ExecStart=/opt/test/pmugate-accessd-sim "Environment=PMUSIM_STATE=$PMUSIM_STATE"
	answers
}

# Alice measures, until `finish`.
begin() {
	mkfifo -m 666 go
	background alice in_job pmugate stat -c 1 -e INST_RETIRED.ANY --format csv -- \
		sh -c 'pmusim work --cpu 1 instructions=1000003 && echo working && : <go'
	alice=$!
	eventually says alice working
}

finish() {
	: >go
	wait "$alice"
}

logged() {
	journalctl -u "$1" -o cat >log.out
	says log "$2"
}

finds_its_journal() {
	pmusim dump >before.out
	begin
	pmusim dump >during.out
	fails cmp before.out during.out
	mkdir "$PMUGATE_SOCKET~rdpmc" 2>/dev/null || true
	kill -KILL "$(main_pid)"
	eventually logged pmugate-accessd 'earlier daemon: [1-9][0-9]* changes undone, 0 out of reach'
	eventually answers
	pmusim dump | cmp - before.out
	[ -d "$PMUGATE_SOCKET~rdpmc" ]
	finish || true
}

monitor_writes() {
	sed -i '/user pmugate-monitor/,$s/^; //' /etc/pmugate/accessd.conf
	systemctl reload pmugate-accessd
	systemctl start pmugate-monitor
	eventually grep -qs '^pmugate_up.* 1$' /run/pmugate-monitor/pmugate.prom
	exits 0 as bob cat /run/pmugate-monitor/pmugate.prom
	says last ^pmugate_memory_bytes_total
	systemctl stop pmugate-monitor
}

upgrade_keeps_leases() {
	echo '; the site has been here' >>/etc/pmugate/accessd.conf
	daemon=$(main_pid)
	begin
	exits 0 dpkg --install /opt/test/*.deb
	[ "$(main_pid)" = "$daemon" ]
	grep -q 'the site has been here' /etc/pmugate/accessd.conf
	finish
	says alice '^count,.*,cpu,1,1000003,,ok,'
}

systemctl start job
run starts_at_boot
make_uncore
run opens_devices
run reads_cpuset
for option in PrivateDevices=yes ProtectKernelTunables=yes ProtectProc=invisible; do
	run broken_by $option
done
run simulate
run finds_its_journal
run monitor_writes
run upgrade_keeps_leases

echo finished
stty sane </dev/ttyS1 # waits until all is sent
