#!/bin/sh
# measure.sh CASES: what is installed in this root, on the mounted simulator.
# shellcheck source=tests/guest/helpers.sh
. /opt/test/helpers.sh
export PMUSIM_STATE=/tmp/machine PMUGATE_SOCKET=/run/pmugate/accessd.sock

user() {
	name=$1
	shift
	exec setpriv --reuid "$name" --regid "$name" --init-groups "$@"
}

# With the command that the installed unit has, and the installed configuration.
start_installed() {
	background daemon "$(sed -n 's/^ExecStart=//p' "$1/lib/systemd/system/pmugate-accessd.service")"
	daemon=$!
	eventually ready_or_ended
	says daemon 'ready on'
	grep -q "^Uid:.$(id -u pmugate)" "/proc/$daemon/status"
}

# measures PREFIX CLIENT: 3 GB read and 1 GB written are 46,875,000 and 15,625,000 lines.
measures() {
	start_installed "$1"
	exits 0 user alice "$2" stat -c 0 -g MEM --format csv -- \
		pmusim work --cpu 0 memory-read=3e9 memory-write=1e9
	says last '^metric,.*Memory read data volume.*,socket,0,3(\.0*)?,.*,ok,'
	says last '^metric,.*Memory write data volume.*,socket,0,1(\.0*)?,.*,ok,'
	exits 77 user bob "$1/bin/pmugate" stat -c 0 -g MEM -- true
	stop_daemon
}

names_the_mismatch() {
	start_installed /usr
	fails user alice /home/alice/.local/bin/pmugate-next stat -c 0 -g MEM -- true
	says last 'daemon speaks protocol version [0-9]+, but pmugate .* speaks version 999'
	stop_daemon
}

only_the_daemon_is_enabled() {
	exits 0 systemctl --root=/ is-enabled pmugate-accessd
	exits 1 systemctl --root=/ is-enabled pmugate-monitor
	says last disabled
}

purging_leaves_nothing() {
	exits 0 dpkg --purge pmugate-accessd pmugate
	find /etc /usr /var/lib -name '*pmugate*' >left.out
	omits left pmugate
}

from_packages() {
	run measures /usr pmugate
	run measures /usr /home/alice/.local/bin/pmugate
	run names_the_mismatch
	run only_the_daemon_is_enabled
	run purging_leaves_nothing
}

from_clone() {
	run measures /usr/local pmugate
}

"$1" | tee /tmp/results
grep -q '^passed ' /tmp/results && ! grep -q '^FAILED ' /tmp/results
