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

# COMMON OPTIONS

*-h*, *--help*
	Show the commands, or after a command its options and examples.

*-V*, *--version*
	Show the release. It stands in place of a command.

*--format* _format_
	*text* (the default) or *json*; some commands have more. The layout of text
	may change between releases.

*--arch* _arch_
	For the commands that list, check or plan: the CPU model, such as *skx*,
	*spr* or *zen4*. With it they need no daemon.

# COMMANDS

## summary

*pmugate summary* [_option_]... *--* _program_ [_argument_]...

Runs _program_, and tells on one screen what held it up and what to try next. It
chooses the events itself, and shows the regions of a program that is linked
with the markers. It takes the options of *stat*, but for *-g*, *-e* and *-M*.

## stat

*pmugate stat* [_option_]... *--* _program_ [_argument_]...

Runs _program_, and reports to stderr what the counters saw. Events that do not
fit the counters at once take turns. *--format* may also be *csv*.

*-g*, *--group* _group_
	A group's name or file (see *pmugate-group*(5)), or a LIKWID event string.
	Names may be joined by commas. The default is *CLOCK*. This and the next two may be repeated.

*-e*, *--events* _events_
	Events in the vendor's, LIKWID's or perf's spelling, joined by commas. They
	count user mode; *:uk* adds kernel mode.

*-M*, *--metrics* _names_
	Metrics or groups of them, joined by commas.

*-c*, *--cpus* _cpus_
	Measure these CPUs. The default is all that you may run on.

*-C*, *--pin* _cpus_
	Measure these CPUs, and pin the program's threads to them in order.

*-s*, *--skip* _mask_
	With *-C*, the new threads not to pin, in hex: 0x1 is the first.

*-m*, *--markers*
	Also report the program's regions; see *pmugate-marker*(3).

*-p*, *--pid* _pid_; *--job* _id_
	Measure the CPUs of a running process or batch job, until it ends or Ctrl-C.

*-r*, *--repeat* _n_
	Run the command _n_ times, and report the means with their spread. A run that
	fails or is interrupted ends the series, and the runs before it are reported.

*-t*, *--interval* _time_
	Also write a sample every _time_, from 10ms up. JSON is then JSON Lines.

*--duration* _time_
	Measure for _time_, with no program.

*-o*, *--output* _file_
	Write the report there, in the format that the name ends in; - is stdout.
	%h is the host, %p the pid, %j the job, %r the rank and %% a percent sign.

*--per-cpu*
	In text, also show each CPU, socket, memory channel and thread.

*-v*, *--verbose*
	In text, also show the events of regions, and those of a summary.

*--source* _source_
	*accessd*, *perf* or *auto*. The last is the default: perf if no daemon runs
	and *PMUGATE_SOCKET* is unset.

*--wait* _time_
	Queue for busy counters for up to _time_.

*--background*
	Yield the counters whenever others need them.

*--replay*
	Run the program once for each pass, for exact counts.

*--keep-going*, *--no-keep-going*
	Whether to run the program when nothing can be measured. In a rank of an MPI
	launcher or of srun, the default is to do so.

A _time_ is a number of seconds, or is written like 500ms, 30s, 10m or 1.5h.
_cpus_ is a list of the kernel's numbers, such as 0-3,8, or one of LIKWID's
forms, such as S1:0-3 (the first four of socket 1) or E:N:4.

## topdown

*pmugate topdown* [_option_]... *--* _program_ [_argument_]...

Shows what held _program_ up, as a tree with the bottleneck marked. It takes the
options of *stat*, but for *-g*, *-e* and *-M*.

*-l*, *--level* _n_
	How deep to look; the default is 1. Past level 3, or 2 on AMD, it needs
	*pmugate events import*.

## perfctr

*pmugate perfctr* [_option_]... _program_ [_argument_]...

Measures with the options of likwid-perfctr, and prints its tables to stdout. A
value that was not measured is -, and stderr says why. It also answers to that
name, through a link in _lib/pmugate/likwid/bin_ of the installation.

*-c*, *-C*, *-s*, *--skip*, *-g*, *--group*, *-m*, *--marker*
	As for *stat*, but in a cpuset plain numbers count from its first CPU.

*-t* _time_, *--outprefix* _text_
	Write a timeline to stderr; begin each of its lines with _text_.

*-S* _time_
	Measure for _time_, with no program.

*-O*, *--stats*, *-Z*
	Write CSV; write the statistics even for one CPU; write 0 in place of -.

*-o*, *--output* _file_
	Write tables there if the name ends in .txt, or else CSV.

*-a*, *-H*
	List the groups; explain those of *-g*.

*-e*, *-E* _pattern_
	List the counters and events; search the events.

*-i*, *--info*; *-v*, *--version*
	Describe the CPU; show the release.

*-f*, *--force*, *-M* _mode_, *-V* _level_, *--verbose* _level_, *-T* _time_
	These have no effect.

## report

*pmugate report* [_option_]... _file_...

Prints a stored JSON result again, or merges those of a job's ranks. A socket
that several ranks saw is counted once. Files without a rank are repeats, and
give their mean. *--format* may also be *csv* or *html*.

*-o*, *--output* _file_
	Write there, not to stdout, in the format that the name ends in. The result or
	timeline of a run is never replaced.

*--all*, *--per-cpu*
	In text, show every host and rank; of one result, every CPU.

*-v*, *--verbose*
	In text, also show the events of regions, and those of a summary.

*--any-job*
	Also merge results of different jobs or steps.

*--diff*
	Compare two runs. Each is one file, or a quoted pattern. Where both have
	repeats, each change is tested against their noise.

*--table*
	Give a row for each run, with its speed-up over the run with the fewest CPUs.

*--peak-gflops* _n_, *--peak-bandwidth* _n_
	The roofs of the roofline in HTML, in GFLOP/s and GBytes/s.

## peaks

*pmugate peaks* [_option_]...

Times its own kernels to find the highest bandwidth of memory and each cache, and
the highest FLOP rates. It stores them for this kind of node, as the ceilings of
later reports. It needs no daemon.

*-C*, *--pin* _cpus_
	Run a thread on each of these CPUs, and not on all that you may run on.

## monitor

*pmugate monitor* [_option_]...

Measures the whole node until it is stopped, and yields the counters whenever a
job needs them. *--format* is *influx*, *prometheus* or *text*.

*-g*, *--group* _group_
	Write this group's metrics, not the default ones. It may be repeated.

*--by* *job*
	Give each batch job's values, and not each CPU's or socket's.

*-c*, *--cpus* _cpus_
	Measure these CPUs, not all.

*-t*, *--interval* _time_
	From 10ms to 24h. The default is 10s, or 1s for text.

*-n*, *--samples* _n_
	End after _n_ samples.

*-o*, *--output* _file_
	Append to _file_, or for Prometheus replace it.

*--cluster* _name_, *--host* _name_
	Label the values with these names.

## info

Describes the node: its CPU model and topology, your grants, and each unit with
its counters.

## status

Shows who holds or waits for counters, and which are free.

## doctor

Checks whether you can measure, and names the cause and the remedy of whatever
is in the way. It takes no counter.

*--user* _user_
	As root, check for this user.

*--job* _job_
	Check as if inside this job of the user's.

## selftest

Runs kernels whose counts are known, and compares what the counters say. It
exits with 1 if a check missed.

*-C*, *--pin* _cpu_
	Run on this CPU, not on the current one.

*--source* _source_
	As for *stat*.

## groups

*pmugate groups* [_group_]++
*pmugate groups check* _file_...

Lists the groups, or explains one. *check* prints the errors and warnings of
group files, and exits with 1 if any has an error.

## events

*pmugate events* [_pattern_]++
*pmugate events import* [_option_]... _checkout_

Lists the events, or those with _pattern_ in a name or description. *import*
adds the events and metrics from a checkout of Intel's perfmon or of Linux, or
the events and groups from a checkout or an installation of LIKWID.

*--system*
	Import for all users.

*-o*, *--output* _folder_
	Import into this folder.

## metrics

*pmugate metrics* [_pattern_]

Lists the metrics that *-M* takes, or explains the one of that name.

## plan

Shows the counter, pass and control value that each event would get. It needs
*--arch*.

*-g*, *--group* _group_; *-e*, *--events* _events_; *-M*, *--metrics* _names_
	As for *stat*.

## admin

Controls the running daemon. Only root may.

*grant* _user_ _grant_... [*--job* _job_]
	Add to what _user_ may measure, until it is revoked or the node reboots. With
	a job's id or cgroup, the grant holds only in that job and ends with it.
	*pmugate-accessd.conf*(5) lists the grants.

*revoke* _user_ [*--job* _job_]
	Take that back, from running measurements too.

*pause*, *resume*
	Free every counter for another tool, and take them again.

*drain*
	Refuse new measurements, and return when the running ones have ended.
	Background leases go on. *resume* or a restart of the daemon ends it.

*end* _lease_
	End the lease with this id.

*reload*
	Read the configuration again. If it has an error, the old one stays.

*policy*
	Print the configuration and the grants that are in force.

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
