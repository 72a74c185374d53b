#!/bin/sh
# What the cases in the guest share.

export PMUGATE_SOCKET=/tmp/case/run/socket PMUSIM_STATE=/tmp/case/machine
read -r only </only

# run FUNCTION [ARGUMENT...]: one case, in an empty directory. It ends at the first command that
# fails, and then its trace and its files are shown.
run() {
	case "$*" in *"$only"*) ;; *) return ;; esac
	mkdir -m 777 /tmp/case /tmp/case/run
	: >/tmp/started
	(
		set -ex
		cd /tmp/case
		"$@"
	) >/tmp/trace 2>&1
	status=$?
	find /sys/fs/cgroup -path '*/jobs*' -name cgroup.procs -exec cat {} + >>/tmp/started
	while read -r pid; do
		kill -KILL "$pid" 2>/dev/null
		eventually ended "$pid"
	done </tmp/started
	if [ $status = 0 ]; then
		echo "passed $*"
	else
		echo "FAILED $*"
		tail -n 40 /tmp/trace /tmp/case/*.out 2>&1 | sed 's/^/    /'
	fi
	rm -rf /tmp/case
}

skip() {
	echo "skipped $1: $2"
}

ended() {
	[ ! -e "/proc/$1/exe" ]
}

eventually() (
	set +x
	tries=600
	until "$@"; do
		[ $((tries -= 1)) != 0 ] || exit 1
		sleep 0.05
	done
)

# background NAME COMMAND...: its output goes to NAME.out, and its pid to $!.
background() {
	output=$1.out
	shift
	: >"$output"
	(set +x && "$@" >"$output" 2>&1) &
	echo $! >>/tmp/started
}

# exits STATUS COMMAND...: its output goes to last.out.
exits() {
	expected=$1 actual=0
	shift
	(set +x && "$@" >last.out 2>&1) || actual=$?
	[ "$actual" = "$expected" ]
}

fails() {
	if (set +x && "$@" >last.out 2>&1); then return 1; fi
}

says() {
	grep -qE -e "$2" "$1.out"
}

omits() {
	[ -e "$1.out" ] && ! says "$@"
}

# as USER [SETPRIV-OPTION...] COMMAND...: replaces the shell, so use it in `exits` or `background`.
as() {
	id=$(id -u "$1")
	shift
	exec /usr/bin/setpriv --reuid "$id" --regid "$id" --clear-groups "$@"
}

configure() {
	printf '%s\n' "$@" >accessd.conf
}

# start_daemon COMMAND...: returns once it is ready, with its pid in $daemon.
start_daemon() {
	[ -e accessd.conf ] || configure '[everyone]' 'allow = core'
	background daemon "$@" --socket "$PMUGATE_SOCKET" --config /tmp/case/accessd.conf \
		--state-dir /tmp/case/state
	daemon=$!
	eventually ready_or_ended
	says daemon 'ready on'
}

ready_or_ended() {
	says daemon 'ready on' || ended "$daemon"
}

stop_daemon() {
	kill "$daemon"
	wait "$daemon"
}
