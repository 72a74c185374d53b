#!/bin/sh
# Usage: demo.sh BUILD-DIRECTORY
# Measures tests/demo/triad.c on this host through perf. Then it measures its memory traffic, and
# ends with a summary: through this node's daemon, or else on a simulated node of its own.
set -eu
umask 022

build=$(cd "$1" && pwd)
PATH=$build/bin:$build/tests:$PATH

measure() {
	command=$1
	shift
	echo "\$ pmugate $command $*"
	pmugate "$command" --no-keep-going -o - "$@"
}

banner() {
	echo '================================================================================'
	printf '  %s\n' "$@"
	echo '================================================================================'
	echo
}

banner 'REAL. This host, measured through perf_event_open, which needs no daemon.'
measure stat --source perf -m -- triad || echo 'This host does not allow that.'
echo

cpu=$(sed -n 's/^Cpus_allowed_list:[^0-9]*\([0-9]*\).*/\1/p' /proc/self/status)
if pmugate info >/dev/null 2>&1; then
	banner "Measuring through this node's pmugate-accessd."
	measure stat -C "$cpu" -g MEM -m -- triad && echo &&
		measure summary -C "$cpu" -- triad && exit
	echo
	why="This node's daemon could not measure that."
else
	why='No pmugate-accessd answers on this node.'
fi

# Not in $TMPDIR, which can be too long for the name of a socket.
scratch=$(mktemp -d /tmp/pmugate-demo.XXXXXX)
daemon=
clean_up() {
	if [ -n "$daemon" ]; then
		kill "$daemon" 2>/dev/null || :
		wait "$daemon" || :
	fi
	rm -rf "$scratch"
}
trap clean_up EXIT
trap 'exit 1' HUP INT QUIT PIPE TERM

export PMUSIM_STATE="$scratch/machine" PMUGATE_SOCKET="$scratch/socket"
pmusim create skx sockets=2 cores=24 threads=1
mkdir -m 700 "$scratch/state"
{
	printf '[everyone]\nallow = core uncore energy any-cpu\n'
	[ "$(id -u)" -ne 0 ] || printf '[daemon]\nuser = nobody\n'
} >"$scratch/accessd.conf"

pmugate-accessd-sim --socket "$PMUGATE_SOCKET" --config "$scratch/accessd.conf" \
	--state-dir "$scratch/state" 2>"$scratch/log" &
daemon=$!

tries=600
until [ -S "$PMUGATE_SOCKET" ]; do
	tries=$((tries - 1))
	if [ "$tries" -eq 0 ] || ! kill -0 "$daemon" 2>/dev/null; then
		echo 'The simulated daemon did not start:' >&2
		cat "$scratch/log" >&2
		exit 1
	fi
	sleep 0.05
done
# The daemon has probed its units. From here on only the workload moves the counters.
pmusim fault still

banner "SIMULATED. $why" \
	'The same daemon code and command now run on a model of a Skylake-SP server.' \
	'The times are real; the counts are what the program tells the model it did.'
measure stat -C "$((cpu % 48))" -g MEM -m -- triad --simulated
echo
measure summary -C "$((cpu % 48))" -- triad --simulated
