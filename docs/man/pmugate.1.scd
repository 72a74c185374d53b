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

Every value has a status: *ok*; *scaled*, if it was counted for part of the time
and extrapolated; *disturbed*, if something else touched the counter; or
*unavailable*. The last two have a reason in place of a number.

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

That of the measured program, or 128 plus the signal that ended it. Otherwise:

*64*
	Bad usage.

*65*
	An unknown or faulty event, group or file.

*69*
	No daemon, or nothing can be measured.

*71*, *74*
	Out of memory or processes; the output could not be written.

*75*
	The counters are busy, or the daemon is paused.

*77*, *78*
	Not permitted; a bad configuration.

*126*, *127*
	The program cannot be executed; it was not found.

# EXAMPLES

```
pmugate stat -C 0 -g MEM -- ./program
pmugate topdown --level 2 -C 0 -- ./program
srun pmugate stat -g MEM_DP -o 'run.%h.%r.json' -- ./program
pmugate report run.*.json
```

# SEE ALSO

*pmugate*(3), *pmugate-marker*(3), *pmugate-group*(5), *pmugate-accessd*(8)

The full manual, with the output formats, is the folder _docs_ of the source.
