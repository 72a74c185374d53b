#!/bin/sh
# The shipped units, under systemd in the guest.
if ! grep -qs /cases.service /proc/self/cgroup; then
	echo "This changes the system, so it runs only in the guest: make test-boot" >&2
	exit 1
fi
exec </dev/null >/dev/ttyS1 2>&1

# shellcheck source=tests/guest/helpers.sh
. /opt/test/helpers.sh
# shellcheck source=tests/packages/cases/slurm.sh
. /opt/test/slurm.sh
# The machine is where the unit lets the daemon write already.
export PATH="$PATH:/opt/test" PMUGATE_SOCKET=/run/pmugate/accessd.sock PMUSIM_STATE=/run/pmugate/machine
unit=pmugate-accessd

in_job() {
	echo 0 >/sys/fs/cgroup/system.slice/job.service/cgroup.procs
	exec setpriv --reuid alice --regid alice --init-groups "$@"
}

# Starting a program is slow here, so this asks less often than the helpers' own.
eventually() (
	set +x
	tries=300
	until "$@"; do
		[ $((tries -= 1)) != 0 ] || exit 1
		sleep 1
	done
)

main_pid() {
	systemctl show --property MainPID --value "$unit"
}

up_or_down() {
	[ -S "$PMUGATE_SOCKET" ] || [ ! -e "/proc/$daemon" ]
}

# Its pid goes to $daemon.
start() {
	rm -f "$PMUGATE_SOCKET"
	systemctl start "$unit"
	daemon=$(main_pid)
	eventually up_or_down
}

holds_devices() {
	ls -l "/proc/$daemon/fd" >files.out
	cat "/proc/$daemon/maps" >maps.out
	says files '^lrwx.* /dev/cpu/0/msr$' && says files '^lrwx.* /dev/cpu/1/msr$' &&
		says files '^lrwx.*01:0c.0/config$' && says maps 'rw-s c00.* /dev/mem$'
}

reads_cpuset() {
	(in_job pmugate doctor) >doctor.out 2>&1 || true
	says doctor 'job.service has 1 of the 2 CPUs'
}

starts_at_boot() {
	eventually up_or_down
	cat "/proc/$daemon/status" >process.out
	says process "^Uid:(\s$(id -u pmugate)){4}$"
	says process '^CapPrm:\s0+$'
	[ -c /dev/cpu/0/cpuid ]
	fails systemctl is-active pmugate-monitor
}

# Each is a usual way to harden a unit, and shows that the two checks above can fail.
broken_by() {
	unit=hardened-${1%=*}
	{
		cat /lib/systemd/system/pmugate-accessd.service
		printf '%s\n' '[Service]' Restart=no "$1"
	} >"/run/systemd/system/$unit.service"
	start
	[ -S "$PMUGATE_SOCKET" ]
	works=yes
	{ holds_devices && reads_cpuset; } || works=no
	systemctl stop "$unit"
	[ $works = no ]
}

# QEMU has no counters, so until the upgrade the daemon is the one with the simulator linked in.
simulate() {
	systemctl stop "$unit"
	rm -f "$PMUSIM_STATE"
	pmusim create skx sockets=1 cores=2 threads=1 real-cgroups
	chmod 666 "$PMUSIM_STATE"
	cp "$(command -v pmugate-accessd-sim)" /usr/sbin/pmugate-accessd
	systemctl set-environment "PMUSIM_STATE=$PMUSIM_STATE"
	start
	[ -S "$PMUGATE_SOCKET" ]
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

finds_its_journal() {
	pmusim dump >before.out
	begin
	pmusim dump >during.out
	fails cmp before.out during.out
	mkdir "$PMUGATE_SOCKET~rdpmc"
	rm "$PMUGATE_SOCKET"
	kill -KILL "$(main_pid)"
	eventually [ -S "$PMUGATE_SOCKET" ]
	journalctl --sync
	journalctl -u "$unit" -o cat >log.out
	says log 'earlier daemon: [1-9][0-9]* changes undone, 0 out of reach'
	pmusim dump | cmp - before.out
	[ -d "$PMUGATE_SOCKET~rdpmc" ]
	finish || true
}

monitor_writes() {
	sed -i '/user pmugate-monitor/,$s/^; //' /etc/pmugate/accessd.conf
	systemctl reload pmugate-accessd
	systemctl start pmugate-monitor
	eventually grep -qs '^pmugate_up.* 1$' /run/pmugate-monitor/pmugate.prom
	fails as bob cat /run/pmugate-monitor/pmugate.prom
	exits 0 setpriv --reuid bob --regid pmugate-monitor --clear-groups \
		cat /run/pmugate-monitor/pmugate.prom
	says last ^pmugate_memory_bytes_total
	systemctl stop pmugate-monitor
}

# upgrade_keeps_leases [TEXT]: the drain also says that.
upgrade_keeps_leases() {
	echo '; the site has been here' >>/etc/pmugate/accessd.conf
	daemon=$(main_pid)
	pmugate admin grant bob energy
	begin
	exits 0 dpkg --force-confold --install /opt/test/*.deb
	[ "$(main_pid)" = "$daemon" ]
	grep -q 'the site has been here' /etc/pmugate/accessd.conf
	background drain pmugate admin drain
	drain=$!
	eventually says drain 'waiting for lease'
	says drain "${1-}"
	finish
	wait "$drain"
	systemctl restart "$unit"
	[ -S "$PMUGATE_SOCKET" ]
	says alice '^count,.*,cpu,1,1000003,,ok,'
	exits 0 pmugate admin policy
	says last 'granted to bob .*: energy'
}

upgrade_from_the_release() {
	PATH=/opt/test/released:$PATH
	exits 0 dpkg --purge pmugate-accessd pmugate
	exits 0 dpkg --install /opt/test/released/*.deb
	simulate
	exits 0 pmugate --version
	says last ' 0\.1\.0'
	upgrade_keeps_leases 'too old to refuse new measurements'
}

run_units() {
	systemctl start job
	daemon=$(main_pid)
	run starts_at_boot
	run holds_devices
	run reads_cpuset
	run simulate
	run finds_its_journal
	run monitor_writes
	run_slurm
	run upgrade_keeps_leases
	run upgrade_from_the_release
	systemctl stop "$unit"
	for option in ProtectKernelTunables=yes ProtectProc=invisible PrivateDevices=yes; do
		run broken_by $option
	done
}

if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
	run_units
else
	run simulate
	run_slurm
fi

echo finished
stty sane </dev/ttyS1 # waits until all is sent
