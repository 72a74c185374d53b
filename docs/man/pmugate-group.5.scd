pmugate-group(5)

# NAME

pmugate-group - a set of events, and the metrics that derive from them

# DESCRIPTION

A group is a text file _NAME.txt_ in LIKWID's format, for the option *-g* of
*pmugate*(1). *pmugate groups check* finds its faults. Letter case, indentation,
CRLF and blank lines make no difference, and a line that begins with # is a
comment.

*SHORT* _text_
	One line for the list of groups.

*EVENTSET*
	Then on each line an event in any spelling, perhaps after a counter of
	LIKWID's. The event moves if that counter is held or cannot count it.

*METRICS*
	Then on each line a name, perhaps a [unit], and a formula without spaces.

*NOTE* _text_
	Below a metric, in capitals: a caveat that is shown with its values.

*$*_name_ *=* _formula_
	Among the metrics: names a part, which the formulas below it use as *$*_name_.

*COMBINE* formula|mean|sum|highest
	Below a metric, in capitals: how its total is made. That is the formula of the
	summed counts, the formula of the average CPU's or socket's, the sum of the
	values, or the highest of them.

*LONG*
	Then free text.

*REQUIRE_NOHT*
	The group needs SMT off.

*ALLOW_PASSES*
	The events are meant to take turns on the counters.

*UNSUPPORTED* _text_
	The group is refused with this reason.

*@*_arch_[,_arch_]... _line_
	The line holds only on these CPU models.

# FORMULAS

A formula has numbers, the operators + - \* / % ^ and parentheses, events and
counters as *EVENTSET* spells them, and these names:

*time*, *inverseClock*
	The seconds measured; 1 over the nominal clock in Hz.

*num_sockets*, *num_numadomains*, *cores_per_socket*
	The size of the node.

*abs floor ceil sqrt cbrt log exp sin cos tan asin acos atan*
	Functions of one argument.

*min max sum avg mean median*
	Functions of any number.

A metric has the status of its worst input. A division by zero or a faulty
formula makes only that metric *unavailable*.

# FILES

The first _NAME.txt_ wins:

. the folders of *PMUGATE_GROUP_PATH*
. _~/.config/pmugate/groups_
. _~/.likwid/groups_, in the subfolder with LIKWID's name for the CPU
. _share/pmugate/groups_ of the installation

In the other three, subfolders for the model and the vendor, such as _skx_ and
_intel_, come before the folder itself.

# EXAMPLE

```
SHORT Loads that miss L1

EVENTSET
INST_RETIRED.ANY
cpu/event=0xd1,umask=0x08,name=misses/

METRICS
Misses per 1000 instructions  1000*misses/INST_RETIRED.ANY
Miss rate [1/s]  misses/time
```

# SEE ALSO

*pmugate*(1)
