pmugate-accessd(8)

# NAME

pmugate-accessd - lend a node's performance counters to ordinary users

# SYNOPSIS

*pmugate-accessd* [*--socket* _path_] [*--config* _file_] [*--state-dir* _dir_] [*--check*]

# DESCRIPTION

The daemon owns the counter registers. Clients such as *pmugate*(1) ask it for
events on CPUs, and never name a register. It checks each request against the
caller's grants and cpuset, and puts the registers back when the caller is done.

Start it with *pmugate-accessd.service*, or as root after *modprobe msr*. It
stays in the foreground, logs to
stderr, and gives up root once its devices are open. It must run in the host's
pid and cgroup namespaces. Kernel lockdown forbids programming counters.

# OPTIONS

*--socket* _path_
	Where clients connect, by default _/run/pmugate/accessd.sock_.

*--config* _file_
	Who may measure what, by default _/etc/pmugate/accessd.conf_.

*--state-dir* _dir_
	By default _/var/lib/pmugate_. It holds the journal, from which the registers
	are put back after a crash, and what *pmugate admin* has ordered. It must
	belong to root, be writable by nobody else, and be on a local file system.

*--check*
	List the units, the addresses that would be written, and the policy. It
	writes no register and creates no file.

*--help*, *--version*
	Show the options, or the release.

# SIGNALS

*SIGTERM*, *SIGINT*
	Put the registers back, and end.

*SIGHUP*
	Read the configuration again.

# EXIT STATUS

64 for bad usage, 78 for a bad configuration, and 1 if it cannot start or
*--check* finds no usable core PMU (or, without that in *units*, no other unit). *pmugate doctor* names the usual causes.

# SEE ALSO

*pmugate*(1), *pmugate-accessd.conf*(5), *msr*(4)
