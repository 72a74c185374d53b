#!/bin/sh
# A real Slurm, which makes its own cgroups. The daemon has the manual's policy for shared nodes,
# and is told nothing of Slurm. Both CPUs are on one socket.
# shellcheck disable=SC2154 # units.sh sets $unit

slurm_as() {
	name=$1
	shift
	exec setpriv --reuid "$name" --regid "$name" --clear-groups "$@"
}

node_is_idle() {
	[ "$(sinfo --noheader --format=%T)" = idle ]
}

slurm_starts() {
	# glibc resolves no name for Slurm while 127.0.0.1 is the only address.
	ip address add 127.0.0.2/8 dev lo
	echo node >/proc/sys/kernel/hostname
	echo '127.0.0.1 localhost node' >/etc/hosts
	cat >/etc/slurm/slurm.conf <<-END
		ClusterName=test
		SlurmctldHost=node(127.0.0.1)
		SlurmUser=slurm
		StateSaveLocation=/var/lib/slurm/slurmctld
		SlurmdSpoolDir=/var/lib/slurm/slurmd
		MailProg=/bin/true
		MessageTimeout=100
		ProctrackType=proctrack/cgroup
		TaskPlugin=task/cgroup,task/affinity
		SelectType=select/cons_tres
		SelectTypeParameters=CR_Core
		SlurmdParameters=config_overrides
		Prolog=/usr/share/pmugate/slurm/prolog
		Epilog=/usr/share/pmugate/slurm/epilog
		NodeName=node NodeAddr=127.0.0.1 Sockets=1 CoresPerSocket=2
		PartitionName=main Nodes=node Default=YES
	END
	echo ConstrainCores=yes >/etc/slurm/cgroup.conf
	# The emulated machine is too slow for the prolog's usual five seconds.
	sed -i 's/PMUGATE_SLURM_SECONDS:-5/PMUGATE_SLURM_SECONDS:-100/' /usr/share/pmugate/slurm/*
	systemctl start dbus munge slurmctld slurmd
	eventually node_is_idle
}

site_allows() {
	printf '%s\n' '[everyone]' "$@" >/etc/pmugate/accessd.conf.d/site.conf
	systemctl reload "$unit"
}

# It comes first, since Slurm has no cgroup yet under version 1.
slurm_prolog_grants() {
	site_allows 'allow = core'
	exits 0 slurm_as bob srun --exclusive pmugate doctor
	says last 'grants +core rdt uncore energy'
	eventually node_is_idle
	pmugate admin policy >policy.out
	omits policy 'granted to'
}

# hold USER: a job of that user's on the lowest free CPU, until `let_go USER`.
hold() {
	user=$1
	shift
	mkfifo -m 666 "$user.go"
	background "$user" slurm_as "$user" srun --cpus-per-task=1 "$@" \
		sh -c "${work:-:} && echo job \$SLURM_JOB_ID && : <$user.go"
	echo $! >"$user.pid"
	eventually says "$user" '^job [0-9]'
}

let_go() {
	: >"$1.go"
	wait "$(cat "$1.pid")"
	rm "$1.go"
}

slurm_jobs_are_found() {
	site_allows 'allow = core rdt' 'when-alone = uncore energy'
	hold bob
	job=$(sed -n 's/^job //p' bob.out)
	exits 0 pmugate status
	says last "^$job +bob +0\$"
	exits 77 slurm_as alice pmugate stat -c 0 -e INST_RETIRED.ANY -- true
	says last "CPU 0 belongs to another user's job"
	exits 0 slurm_as alice pmugate stat -c 1 -e INST_RETIRED.ANY -- true
	exits 0 pmugate doctor --user bob --job "$job"
	says last "your job $job has 1 of the 2 CPUs"
	exits 0 pmugate monitor --by job -t 100ms -n 1 --format influx
	says last "^flops_dp,.*,job=$job,user=bob,"
	let_go bob
	eventually node_is_idle
}

slurm_job_is_alone() {
	site_allows 'allow = core rdt' 'when-alone = uncore energy'
	work='pmusim work --cpu 0 instructions=1000003 memory-read=384000'
	reads='pmugate stat -c 0 -e INST_RETIRED.ANY,UNC_M_CAS_COUNT.RD --format csv --'
	# shellcheck disable=SC2086
	hold alice $reads
	let_go alice
	[ "$(grep -c 'UNC_M_CAS_COUNT.RD,MBOX.*,socket,0,1000,,ok,' alice.out)" = 6 ]
	eventually node_is_idle

	# shellcheck disable=SC2086
	hold alice $reads
	work=
	hold bob
	let_go bob
	let_go alice
	says alice '^count,.*,cpu,0,1000003,,ok,'
	says alice "UNC_M_CAS_COUNT.RD.*unavailable,.*only while no other user's job"
	omits alice 'UNC_M_CAS_COUNT.RD.*,ok,'
	eventually node_is_idle
}

run_slurm() {
	run slurm_starts
	run slurm_prolog_grants
	run slurm_jobs_are_found
	run slurm_job_is_alone
	systemctl stop slurmd slurmctld
	rm -f /etc/pmugate/accessd.conf.d/site.conf
}
