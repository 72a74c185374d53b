pmugate-accessd(8)

# NAME

pmugate-accessd - lend a node's performance counters to ordinary users

# SYNOPSIS

; The build puts the daemon's help here.

# DESCRIPTION

The daemon owns the counter registers. Clients such as *pmugate*(1) ask it for
events on CPUs, and never name a register. It checks each request against the
caller's grants and cpuset, and puts the registers back when the caller is done.

Start it with *pmugate-accessd.service*, or as root after *modprobe msr*. It
must run in the host's pid and cgroup namespaces.

# SIGNALS

*SIGTERM*, *SIGINT*
	Put the registers back, and end.

*SIGHUP*
	Read the configuration again.

# EXIT STATUS

64 for bad usage, 78 for a bad configuration, and 1 if it cannot start. *--check*
exits with 1 if the core counters are not usable or, where *units* leaves them
out, no other unit is.

# SEE ALSO

*pmugate*(1), *pmugate-accessd.conf*(5), *msr*(4)
