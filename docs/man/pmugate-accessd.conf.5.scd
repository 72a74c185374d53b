pmugate-accessd.conf(5)

# NAME

pmugate-accessd.conf - who may measure what through pmugate-accessd

# SYNOPSIS

_/etc/pmugate/accessd.conf_++
_/etc/pmugate/accessd.conf.d/NAME.conf_

# DESCRIPTION

An INI file. Comments begin with ; or #. Lists are separated by spaces or commas.
Letter case matters only in names and paths. The files in _accessd.conf.d_ are
read afterwards, in the order of their names. Lists add up, and for other keys
the last value holds.

A grant is a permission to measure. Root always has every grant. Without a
configuration, the group *pmugate* has *core* and *rdt*, and *uncore* when alone.

*pmugate admin reload* applies changes, and keeps running measurements as far as
they are still granted. *user*, *units* and *rdpmc* need a restart.

# THE DAEMON

These keys belong in *[daemon]*.

*user*
	The name or uid that it runs as, which must be able to read these files. The
	default is *pmugate*, or else *nobody*. Root is refused.

*units*
	The units that it may use, as *pmugate info* names them. The default is all.

*job-cgroups*
	Up to 16 cgroups, as _/proc/PID/cgroup_ shows them. If set, only callers below
	one of them, or with *any-cpu*, may measure. Their children are the node's
	jobs.

*rdpmc*
	*never* (the default), or *on-demand* to raise the kernel's rdpmc switch from
	1 to 2 while marked programs run. Meanwhile every process on the node can read
	the counters.

*poll-ms*
	The most milliseconds between two readings of a leased counter, and between two
	checks of its holder's cpuset. The default is 10000.

*max-connections*, *max-leases*, *max-rate*
	For each uid: 4096 connections, 2048 leases and 100000 requests a second by
	default. Every four values count as one more request, and faster clients are
	delayed.

# USERS

These keys belong in *[everyone]*, *[group* _name_*]* or *[user* _name_*]*, where
_name_ may be a number.

*allow*
	A list of grants. They add up over all sections that apply.

*when-alone*
	More grants, for a socket on which no other user's job has a CPU. They end
	when one arrives. *any-cpu* cannot be given so.

*priority*
	*normal*, or *background* to make every lease yield its counters to others. A
	user's section wins over a group's, and that over *[everyone]*.

# GRANTS

*core*
	Core events in user mode, on the CPUs of the caller's cpuset that no other
	user's job has.

*kernel*
	Core events in kernel mode too.

*rdt*
	L3 occupancy and memory traffic of those CPUs.

*uncore*
	What a socket or core shares, such as its memory controllers. This shows the
	neighbours' activity. It includes *rdt*.

*energy*
	Energy counters, which are a known side channel.

*any-cpu*
	CPUs outside the caller's cpuset or in other users' jobs, as a monitor needs.

# EXAMPLE

```
[everyone]
allow = core rdt
when-alone = uncore energy
```

# SEE ALSO

*pmugate*(1), *pmugate-accessd*(8)
