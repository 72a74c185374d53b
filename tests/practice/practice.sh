#!/bin/bash
# Usage: practice.sh BUILD-DIRECTORY [SCRIPT]
# Opens a shell, or runs SCRIPT, on the first of two simulated nodes, in a scratch folder that has
# the guide's program. All of it is removed afterwards.
set -eu
umask 022

build=$(cd "$1" && pwd)
# Not in $TMPDIR, which can be too long for the name of a socket.
scratch=$(mktemp -d /tmp/pmugate-practice.XXXXXX)
daemons=()
clean_up() {
	for daemon in "${daemons[@]}"; do
		kill "$daemon" 2>/dev/null || :
		wait "$daemon" || :
	done
	rm -rf "$scratch"
}
trap clean_up EXIT

start_node() {
	local node=$scratch/$1

	mkdir -m 700 "$node"
	export PMUSIM_STATE=$node/machine PMUGATE_SOCKET=$node/socket
	"$build/tests/pmusim" create skx sockets=1 cores=8 threads=1 simulated-clock
	{
		printf '[everyone]\nallow = core uncore energy any-cpu\n'
		[ "$(id -u)" -ne 0 ] || printf '[daemon]\nuser = nobody\n'
	} >"$node/accessd.conf"
	# In a session of its own, Ctrl-C does not reach it.
	setsid "$build/tests/pmugate-accessd-sim" --socket "$PMUGATE_SOCKET" \
		--config "$node/accessd.conf" --state-dir "$node" 2>"$node/log" &
	daemons+=("$!")
	until [ -S "$PMUGATE_SOCKET" ]; do
		if ! kill -0 "$!" 2>/dev/null; then
			cat "$node/log" >&2
			exit 1
		fi
		sleep 0.02
	done
	# The daemon has probed its units. From here on only the program moves the counters.
	"$build/tests/pmusim" fault still
}
start_node node1
start_node node0

mkdir -p "$scratch/bin" "$scratch/home" "$scratch"/man/man{1,3,5,8}
for page in "$build"/man/*.[1358]; do
	[ ! -e "$page" ] || ln -s "$page" "$scratch/man/man${page##*.}/"
done
ln -s "$build/tests/practice-app" "$scratch/home/app"

cat >"$scratch/bin/pmugate" <<END
#!/bin/sh
# What measures the host itself keeps the host's time.
case "\$*" in
peaks* | *"--source perf"*) ;;
*) export LD_PRELOAD="$build/tests/libpmusim-clock.so $build/tests/libpractice.so" ;;
esac
exec "$build/bin/pmugate" "\$@"
END

cat >"$scratch/bin/srun" <<END
#!/bin/sh
# Stands in for a launcher: it passes over its own options, and starts one rank on each node.
while [ \$# -gt 0 ] && [ "\$1" != pmugate ] && [ "\${1#./}" = "\$1" ]; do shift; done
for rank in 0 1; do
	SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=\$rank SLURM_STEP_NUM_TASKS=2 \\
		PMUSIM_STATE=$scratch/node\$rank/machine PMUGATE_SOCKET=$scratch/node\$rank/socket "\$@" || exit
done
END
ln -s srun "$scratch/bin/mpirun"
chmod +x "$scratch"/bin/*

export PATH=$scratch/bin:$PATH HOME=$scratch/home GLIBC_TUNABLES=glibc.pthread.rseq=0
export MANPATH=$scratch/man: PKG_CONFIG_PATH=$build/lib/pkgconfig PYTHONPATH=$build/lib/pmugate/python
unset OMP_NUM_THREADS XDG_DATA_HOME XDG_CACHE_HOME MAKEFLAGS MAKELEVEL
cd "$HOME"
if [ $# -gt 1 ]; then
	bash "$2"
else
	echo "This shell is on a SIMULATED node with 8 CPUs. Try 'pmugate summary -- ./app'."
	echo "Only ./app works on these CPUs, and their time passes only while it runs."
	echo "Its files are in $HOME, until you leave it with 'exit'."
	PS1='practice$ ' bash --norc || :
fi
