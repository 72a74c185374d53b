#!/bin/sh
# The shipped daemon and the real msr driver.
# shellcheck disable=SC2154 # start_daemon sets $daemon

ALLOW_WRITES=/sys/module/msr/parameters/allow_writes

# with CAPABILITIES COMMAND...: as the daemon's user, the way a service manager starts it.
with() {
	capabilities=$1
	shift
	as pmugate --inh-caps "$capabilities" --ambient-caps "$capabilities" "$@"
}

# names CAUSE WRONG-CAUSE DAEMON...: the log, --check, stat and doctor all give the true cause.
names() {
	cause=$1 wrong=$2
	shift 2
	start_daemon "$@"
	says daemon "unit core: 0 of 2 .*$cause"
	omits daemon "$wrong"
	exits 1 "$@" --check --config accessd.conf
	says last "unit core: 0 of 2 .*$cause"
	omits last "$wrong"
	exits 69 as alice pmugate stat -c 0 -e INST_RETIRED.ANY -- true
	says last "$cause"
	exits 69 as alice pmugate doctor --format json
	says last "$cause"
	omits last "$wrong"
}

no_module() {
	names 'modprobe msr' CAP_ pmugate-accessd
	stop_daemon
	exits 69 as alice pmugate doctor --format json
	says last 'modprobe msr'
}

no_rawio() {
	names CAP_SYS_RAWIO modprobe with +dac_override pmugate-accessd
}

root_without_rawio() {
	names CAP_SYS_RAWIO modprobe /usr/bin/setpriv --bounding-set -sys_rawio pmugate-accessd
}

no_file_access() {
	names CAP_DAC_OVERRIDE modprobe with +sys_rawio pmugate-accessd
}

# Nothing is wrong but that QEMU has no counters.
no_counters() {
	names hypervisor 'modprobe|CAP_|lockdown forbids|refuses writes' pmugate-accessd
}

writes_off() {
	names 'refuses writes.*allow_writes' 'lockdown forbids' "$1"
}

lockdown() {
	names 'lockdown forbids' 'refuses writes' "$1"
}

# The write passes the filter and the driver, and QEMU drops it.
probe_finds_dropped_writes() {
	start_daemon pmugate-accessd-pmu
	says daemon 'unit core: 0 of 2 .*does not keep what is written'
	[ $(($(cat /proc/sys/kernel/tainted) & 4)) = 4 ]
}

# Any write to an MSR taints the kernel, so this comes before the first.
check_writes_nothing() {
	exits 0 pmugate-accessd-pmu --check
	says last 'would write.* msr:0x186'
	[ $(($(cat /proc/sys/kernel/tainted) & 4)) = 0 ]
}

is_unprivileged() {
	cat "/proc/$1/status" >status.out
	for field in CapInh CapPrm CapEff CapAmb; do
		says status "^$field:\s0+$"
	done
	says status '^Uid:(\s900){4}$'
	says status '^Gid:(\s900){4}$'
	says status '^NoNewPrivs:\s1$'
	# The files of a process that cannot be dumped or traced belong to root.
	[ "$(stat -c %u "/proc/$1/mem")" = 0 ]
	fails as pmugate ls "/proc/$1/fd"
}

drops_privileges() {
	start_daemon "$@" pmugate-accessd
	is_unprivileged "$daemon"
	says status '^Seccomp:\s2$'
	[ $# != 0 ] || says status '^CapBnd:\s0+$'
	ls -l "/proc/$daemon/fd" >files.out
	says files '^lrwx.* /dev/cpu/0/msr$'
	says files '^lrwx.* /dev/cpu/1/msr$'

	helper=$(grep -ls "^PPid:\s$daemon$" /proc/[0-9]*/status | cut -d/ -f3)
	is_unprivileged "$helper"
	ls -l "/proc/$helper/fd" >files.out
	says files socket:
	omits files '/dev/cpu|/dev/mem|/sys/|/state'

	exits 0 as alice pmugate info
	says last '^Source +accessd'
	says last '^L1 size +32 KiB each'
	stop_daemon
	[ ! -e "$PMUGATE_SOCKET" ]
}

second_daemon_refuses() {
	start_daemon pmugate-accessd
	exits 1 timeout 30 pmugate-accessd --socket /tmp/case/run/other --state-dir /tmp/case/other
	says last 'another pmugate-accessd is running'
	[ ! -e run/other ]
	exits 0 as alice pmugate info

	kill -KILL "$daemon"
	wait "$daemon" || true
	start_daemon pmugate-accessd
}

filter_guards_the_device() {
	exits 0 test_filter /dev/cpu/0/msr
}

run no_module
insmod /msr.ko
run check_writes_nothing
run no_counters
run no_rawio
run root_without_rawio
run no_file_access
run drops_privileges
run drops_privileges with +sys_rawio,+dac_override
run second_daemon_refuses
run probe_finds_dropped_writes
run filter_guards_the_device

echo off >$ALLOW_WRITES
run writes_off pmugate-accessd
run writes_off pmugate-accessd-pmu
echo on >$ALLOW_WRITES

echo integrity >/sys/kernel/security/lockdown
run lockdown pmugate-accessd
run lockdown pmugate-accessd-pmu
