pmugate(1)

# NAME

pmugate - read hardware performance counters as an ordinary user

# SYNOPSIS

*pmugate* _command_ [_option_]...

# DESCRIPTION

*pmugate* measures core events, memory traffic and energy with counters that
*pmugate-accessd*(8) lends to it. These belong to CPUs and sockets, so whatever
else runs there is counted too. Where no daemon runs, it counts a program's own
threads through *perf_event_open*(2).

# COMMANDS

This is what *pmugate* _command_ *--help* prints. A _time_ is a number of seconds, or
is written like 500ms, 30s, 10m or 1.5h.

; The build puts each command's help here.

# ENVIRONMENT

*PMUGATE_SOCKET*
	The daemon's socket, by default _/run/pmugate/accessd.sock_.

*PMUGATE_LIKWID_GROUPS*
	The _perfgroups_ folder of a LIKWID, in place of that of the one in *PATH*.
	If it is empty, none is used.

*PMUGATE_GROUP_PATH*
	Folders of groups, joined by colons.

*XDG_CONFIG_HOME*, *XDG_DATA_HOME*
	Your groups are in _pmugate/groups_ below the first, and your imported events
	in _pmugate_ below the second.

# EXIT STATUS

A measurement exits as its program did, or with 128 plus the signal that ended
it. Without a program it exits with 0, or with 128 plus the signal that
interrupted it. With all of the following but 71 and 74, no program was started.

*64*
	Bad usage, such as a faulty CPU list, no such process or job, or an output
	file that is refused.

*65*
	An unknown or faulty event, group or file; or events that need too many passes.

*69*
	No daemon answers, or nothing that was asked for can be measured.

*71*
	Out of memory or processes.

*74*
	The output could not be written. A program's own failure takes precedence.

*75*
	Try again later: the counters are busy, the daemon is paused or draining, a
	limit is reached, or a drain was called off.

*77*
	Not permitted: a grant is missing, the CPUs are not yours, or *admin* was not
	run by root.

*78*
	The daemon's configuration is faulty.

*126*, *127*
	The program cannot be executed; it was not found.

# EXAMPLES

```
pmugate summary -- ./program
pmugate stat -C 0 -g MEM -- ./program
```

# SEE ALSO

*pmugate*(3), *pmugate-marker*(3), *pmugate-group*(5), *pmugate-accessd*(8)

The full manual, with the output formats, is the folder _docs_ of the source.
