#!/bin/sh
# Jobs in the kernel's own cgroups, laid out as each release of Slurm does. The daemon is told
# nothing of them. Both CPUs are on one socket.
# shellcheck disable=SC2154 # cpusets.sh sets $cgroups

# job_cgroup LAYOUT NUMBER USER
job_cgroup() {
	case $1 in
	ids) echo "system.slice/slurmstepd.scope/job_$2" ;;
	sluids) echo "system.slice/slurmstepd.scope/s8FJ3K2M9QZ00$2" ;;
	v1) echo "slurm/uid_$(id -u "$3")/job_$2" ;;
	esac
}

# As slurmstepd does, this makes each level with all of its parent's CPUs.
make_levels() {
	path=$cgroups
	for name in $(echo "$2" | tr / ' '); do
		[ "$1" = v1 ] || echo +cpuset >"$path/cgroup.subtree_control"
		if [ ! -d "$path/$name" ]; then
			mkdir "$path/$name"
			[ "$1" != v1 ] || cpuset "${path#"$cgroups"}/$name" "$(cat "$path/cpuset.cpus")"
		fi
		path=$path/$name
	done
}

# allocate LAYOUT NUMBER USER CPUS: the cgroup of the job's task goes to $task.
allocate() {
	job=$(job_cgroup "$@")
	make_levels "$1" "$job"
	cpuset "$job" "$4"
	task=$job/step_0/user/task_0
	[ "$1" != v1 ] || task=$job/step_0
	make_levels "$1" "$task"
}

# arrive LAYOUT NUMBER USER CPUS
arrive() {
	allocate "$@"
	background "job$2" inside "$task" "$3" sh -c 'echo running && exec sleep 600'
	eventually says "job$2" running
}

start_slurm_node() {
	find "$cgroups" -mindepth 1 -depth -type d -path '*slurm*' -exec rmdir {} \;
	pmusim create skx sockets=1 cores=2 threads=1 real-cgroups
	chmod 666 "$PMUSIM_STATE"
	start_daemon pmugate-accessd-sim
}

slurm_keeps_logins_out() {
	start_slurm_node
	arrive "$1" 2 bob 1
	exits 77 as alice pmugate stat -c 1 -e INST_RETIRED.ANY -- true
	says last "CPU 1 belongs to another user's job"
	exits 0 as alice guest-peer live 0
	exits 0 as bob guest-peer live 1

	# A job that hides its processes is still protected, and costs the others nothing.
	chmod 700 "$cgroups/$job/step_0"
	stop_daemon
	start_daemon pmugate-accessd-sim
	exits "$DENIED" as alice guest-peer live 1
	exits 0 as alice guest-peer live 0
}

slurm_job_alone() {
	configure '[everyone]' 'allow = core rdt' 'when-alone = uncore energy'
	start_slurm_node
	allocate "$1" 1 alice 0
	ours=$task
	reads="pmugate stat -c 0 -e INST_RETIRED.ANY,UNC_M_CAS_COUNT.RD --format csv --"
	work='pmusim work --cpu 0 instructions=1000003 memory-read=384000'
	# shellcheck disable=SC2086
	exits 0 inside "$ours" alice $reads $work
	[ "$(grep -c 'UNC_M_CAS_COUNT.RD,MBOX.*,socket,0,1000,,ok,' last.out)" = 6 ]

	mkfifo -m 666 alice.go
	# shellcheck disable=SC2086
	background alice inside "$ours" alice $reads sh -c "$work && echo working && : <alice.go"
	echo $! >alice.pid
	eventually says alice working
	allocate "$1" 2 bob 1
	omits daemon revoked
	arrive "$1" 2 bob 1
	eventually says daemon 'revoked 6 values of lease 2: uid 1001, pid [0-9]+, job .*1 may'
	finish alice
	counted alice 0 1000003
	says alice "UNC_M_CAS_COUNT.RD.*unavailable,.*only while no other user's job"
	omits alice 'UNC_M_CAS_COUNT.RD.*,ok,'
}

# `as` gives a process no supplementary group, as Slurm gives none that its controller lacks.
slurm_group_of_the_node() {
	grep -q ^measurers: /etc/group || echo measurers:x:950:alice >>/etc/group
	configure '[group measurers]' 'allow = core'
	start_slurm_node
	allocate "$1" 1 alice 0
	exits 0 inside "$task" alice guest-peer live 0
	exits "$DENIED" as bob guest-peer live 1
}

count_watches() {
	cat "/proc/$daemon/fdinfo"/* | grep -c '^inotify wd'
}

watches_are() {
	[ "$(count_watches)" = "$1" ]
}

# The kernel keeps the watch of a cgroup that has been removed.
slurm_jobs_leave_no_watch() {
	start_slurm_node
	arrive "$1" 1 bob 0
	exits 0 pmugate status
	before=$(count_watches)
	for number in 2 3 4; do
		allocate "$1" $number bob 1
		eventually watches_are $((before + 1))
		find "$cgroups/$job" -depth -type d -exec rmdir {} \;
		eventually watches_are "$before"
	done
}

# Without the processes' users, nobody can be known to be alone.
slurm_jobs_count_under_hidepid() {
	configure '[everyone]' 'allow = core any-cpu' 'when-alone = uncore'
	start_slurm_node
	trap 'mount -o remount,hidepid=0 /proc' EXIT
	mount -o remount,hidepid=2 /proc
	arrive "$1" 2 bob 1
	exits 0 as alice pmugate stat -c 0 -e INST_RETIRED.ANY,UNC_M_CAS_COUNT.RD --format csv -- true
	says last "UNC_M_CAS_COUNT.RD.*unavailable,.*only while no other user's job"
}

run_slurm() {
	run slurm_keeps_logins_out "$1"
	run slurm_job_alone "$1"
	run slurm_group_of_the_node "$1"
	run slurm_jobs_leave_no_watch "$1"
	run slurm_jobs_count_under_hidepid "$1"
}
