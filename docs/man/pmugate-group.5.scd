pmugate-group(5)

# NAME

pmugate-group - a set of events, and the metrics that derive from them

# DESCRIPTION

A group is a text file _NAME.txt_ for the option *-g* of *pmugate*(1). Letter
case, indentation, CRLF and blank lines make no difference. A line that begins
with # is a comment.

*SHORT* _text_
	One line for the list of groups.

*EVENTSET*
	Each line that follows has an event in any spelling, perhaps after LIKWID's
	name for a counter.

*METRICS*
	Each line that follows has a name, perhaps a [unit], and a formula without
	spaces. If the name ends in a number, give the unit.

*$*_name_ *=* _formula_
	Among the metrics, this names a part of a formula, for those below it.

*NOTE* _text_
	In capitals below a metric, this is a caveat to be shown with its values.

*COMBINE* formula|mean|sum|highest
	In capitals below a metric, this says how its total is made.

*LONG*
	Free text follows, which *pmugate groups* _NAME_ shows.

*REQUIRE_NOHT*
	The group needs SMT off.

*ALLOW_PASSES*
	The events are meant to take turns, so *pmugate groups check* accepts that.

*UNSUPPORTED* _text_
	The group is refused with this reason.

*@*_arch_[,_arch_]... _line_
	The line holds only on these CPU models.

# FORMULAS

A formula has numbers, parentheses, the operators + - \* / % and the power ^, so
that -2^2 is -4. *true* is 1 and *false* is 0. It can also name these:

An event, or its counter
	The count of that line of *EVENTSET*, over all boxes of a socket. An event
	with / or - in its spelling needs a *name=*.

*TMA0* to *TMA7*
	As in LIKWID, a top-down share as a fraction of the slots.

*time*, *inverseClock*
	The seconds measured; 1 over the nominal clock in Hz.

*num_sockets*, *num_numadomains*, *cores_per_socket*
	The size of the node.

*abs floor ceil sqrt cbrt log exp sin cos tan asin acos atan*
	Functions of one argument.

*min max sum avg mean median*
	Functions of any number of arguments.

A division by zero makes the metric *unavailable*.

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

*pmugate*(1). The manual's _groups.md_ tells where groups are found.
