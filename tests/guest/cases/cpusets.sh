#!/bin/sh
# The daemon on simulated counters, with the kernel's own users, processes and cpusets.
# Alice's job 1 has CPU 0, and Bob's job 2 has CPU 1.
# shellcheck disable=SC2154 # start_daemon sets $daemon

DENIED=6 # guest-peer's status for WIRE_E_DENIED

# cpuset CGROUP CPUS
cpuset() {
	mkdir -p "$cgroups/$1"
	echo "$2" >"$cgroups/$1/cpuset.cpus"
	echo 0 >"$cgroups/$1/cpuset.mems"
}

# inside CGROUP USER COMMAND...: like `as`.
inside() {
	echo 0 >"$cgroups/$1/cgroup.procs"
	shift
	as "$@"
}

start_node() {
	cpuset jobs/job_1 0
	cpuset jobs/job_2 1
	pmusim create skx sockets=1 cores=2 threads=1 real-cgroups
	chmod 666 "$PMUSIM_STATE"
	start_daemon pmugate-accessd-sim
}

# begin CGROUP USER CPUS INSTRUCTIONS: measures that much work on each CPU, until `finish USER`.
begin() {
	mkfifo -m 666 "$2.go"
	background "$2" inside "$1" "$2" pmugate stat -c "$3" -e INST_RETIRED.ANY --format csv -- \
		sh -c "pmusim work --cpu $3 instructions=$4 && echo working && : <$2.go"
	echo $! >"$2.pid"
	eventually says "$2" working
}

finish() {
	(: >"$1.go") # in a shell without children, whose SIGCHLD would break off the wait
	wait "$(cat "$1.pid")"
}

# counted USER CPU COUNT
counted() {
	says "$1" "^count,.*,cpu,$2,$3,,ok,"
}

# lost USER CPU REASON
lost() {
	says "$1" "^count,.*,cpu,$2,,,unavailable,.*$3"
}

disjoint_users() {
	start_node
	pmusim dump >before
	begin jobs/job_1 alice 0 1000003
	begin jobs/job_2 bob 1 2000003

	pmusim clear trace
	exits $DENIED inside jobs/job_1 alice guest-peer live 1
	says last cpuset
	exits $DENIED inside jobs/job_2 bob guest-peer live 0
	exits 77 inside jobs/job_1 alice pmugate stat -c 0-1 -e INST_RETIRED.ANY -- true
	pmusim trace >trace.out
	omits trace write
	exits 0 inside jobs/job_1 alice guest-peer live 0
	pmusim trace >trace.out
	says trace write

	finish alice
	finish bob
	counted alice 0 1000003
	counted bob 1 2000003
	omits alice ,cpu,1,
	omits bob ,cpu,0,
	pmusim dump | cmp - before
}

own_namespaces() {
	start_node
	exits 0 inside jobs/job_1 alice unshare -Urpmf guest-peer live 0
	exits $DENIED inside jobs/job_1 alice unshare -Urpmf guest-peer live 1
	says daemon 'refused uid 1001'
}

# Only in version 2 can a cgroup have no cpuset of its own.
inherited_cpuset() {
	start_node
	mkdir -p "$cgroups/jobs/job_1/step/task"
	exits 0 inside jobs/job_1/step/task alice guest-peer live 0
	exits $DENIED inside jobs/job_1/step/task alice guest-peer live 1
}

shrinking_cpuset() {
	start_node
	cpuset jobs/job_1 0-1
	begin jobs/job_1 alice 0-1 1000003
	cpuset jobs/job_1 0
	finish alice
	counted alice 0 1000003
	lost alice 1 "left the caller's cpuset"
}

only_jobs_measure() {
	configure '[daemon]' 'job-cgroups = /jobs' '[everyone]' 'allow = core'
	start_node
	cpuset jobs-not 0-1
	exits 0 inside jobs/job_1 alice guest-peer live 0
	exits $DENIED inside jobs-not alice guest-peer live 0
	exits 77 as alice pmugate stat -c 0 -e INST_RETIRED.ANY -- true
	says last 'only jobs may measure'

	begin jobs/job_1 alice 0 1000003
	cat alice.pid >"$cgroups/cgroup.procs"
	finish alice
	lost alice 0 'left its job'
}

grant_ends_with_its_job() {
	configure '[daemon]' 'job-cgroups = /jobs'
	start_node
	cpuset jobs/job_7 0
	exits $DENIED inside jobs/job_7 alice guest-peer live 0
	pmugate admin grant alice core --job 7
	exits $DENIED inside jobs/job_1 alice guest-peer live 0
	exits $DENIED inside jobs/job_7 bob guest-peer live 0

	stop_daemon
	start_daemon pmugate-accessd-sim
	exits 0 inside jobs/job_7 alice guest-peer live 0

	eventually rmdir "$cgroups/jobs/job_7"
	pmugate admin policy >policy.out
	omits policy alice
	cpuset jobs/job_7 0
	exits $DENIED inside jobs/job_7 alice guest-peer live 0
}

hidepid() {
	start_node
	trap 'mount -o remount,hidepid=0,gid=0 /proc' EXIT
	mount -o remount,hidepid=2 /proc
	exits 77 inside jobs/job_1 alice pmugate stat -c 0 -e INST_RETIRED.ANY -- true
	says last hidepid
	exits 77 inside jobs/job_1 alice pmugate doctor
	says last hidepid

	# The remedy that those messages give: the daemon's user is in this group.
	mount -o remount,hidepid=2,gid=901 /proc
	exits 0 inside jobs/job_1 alice guest-peer live 0
	exits $DENIED inside jobs/job_1 alice guest-peer live 1
}

# Version 1 shows a zombie in the root cgroup, which has every CPU.
zombie_peer() {
	start_node
	exits $DENIED inside jobs/job_1 alice guest-peer zombie 1
	says last 'has ended'
}

# Before the daemon accepts Alice's connection, its pid has gone to USER in the job with CPU 1.
reused_pid() {
	start_node
	kill -STOP "$daemon"
	mkfifo go
	background peer peer_until_go
	peer=$!
	# Opening it for writing alone would wait, and the stopped daemon's SIGCHLD can break that off.
	exec 3<>go
	eventually says peer '^pid '
	read -r _ reused <peer.out

	echo $((reused - 1)) >/proc/sys/kernel/ns_last_pid
	background stranger inside jobs/job_2 "$1" sh -c 'echo here; exec sleep 600' 3>&-
	[ $! = "$reused" ]
	eventually says stranger here
	kill -CONT "$daemon"
	exec 3>&-
	wait "$peer" || [ $? = $DENIED ]
	says peer 'has ended'
}

peer_until_go() {
	inside jobs/job_1 alice guest-peer reaped 1 <go
}

# SO_PEERPIDFD came with Linux 6.5.
has_peer_pidfds() {
	uname -r | awk -F. '{ exit !($1 * 100 + $2 >= 605) }'
}

# The version is an argument only to tell the results apart.
run_all() {
	for name in disjoint_users own_namespaces shrinking_cpuset only_jobs_measure \
		grant_ends_with_its_job hidepid zombie_peer; do
		run $name "$1"
	done
	run reused_pid bob "$1"
}

cgroups=/sys/fs/cgroup
mount -t cgroup2 none $cgroups
mkdir $cgroups/jobs
echo +cpuset >$cgroups/cgroup.subtree_control
echo +cpuset >$cgroups/jobs/cgroup.subtree_control
run_all v2
run inherited_cpuset v2
if has_peer_pidfds; then
	run reused_pid alice v2
else
	skip 'reused_pid alice v2' 'this kernel has no SO_PEERPIDFD'
fi
run_slurm ids
run_slurm sluids

# The controller can move to version 1 once the kernel has let go of its last cgroup.
find $cgroups -mindepth 1 -depth -type d -exec rmdir {} \;
echo -cpuset >$cgroups/cgroup.subtree_control
umount $cgroups
mount -t tmpfs -o mode=755 none $cgroups
cgroups=$cgroups/cpuset
mkdir $cgroups
if ! grep -qw cpuset /proc/filesystems; then
	skip 'the cases of cgroup v1' 'this kernel is built without its cpusets'
elif eventually mount -t cgroup -o cpuset none $cgroups 2>/dev/null; then
	cpuset jobs 0-1
	run_all v1
	run_slurm v1
else
	echo 'FAILED to mount the cpusets of cgroup v1'
fi
