pmugate(3)

# NAME

libpmugate - measure with hardware performance counters from a C program

# SYNOPSIS

```
#include <pmugate.h>

cc program.c $(pkg-config --cflags --libs pmugate)
```

# DESCRIPTION

Open a session, add groups or events, acquire the counters, and stop to get a
result. A call that can fail returns 0, or a negative errno and a message in
_err_, which may be NULL. The library never prints, exits or raises a signal. One
thread at a time may use a session. The header has the prototypes.

## Sessions

*pmg_session_open*(_socket_, _&session_, _err_)
	Connects to *pmugate-accessd*(8). A NULL _socket_ means *PMUGATE_SOCKET*, or
	else the default.

*pmg_session_open_source*(_source_, _&session_, _err_)
	Opens *PMG_SOURCE_AUTO*, *PMG_SOURCE_DAEMON* or *PMG_SOURCE_PERF*.

*pmg_session_set_cpus*(_session_, _list_, _err_)
	Chooses the CPUs, and pins nothing. The default is the thread's affinity.

*pmg_session_cpu*(_session_, _index_)
	Gives a chosen CPU's number, or -1 past the last.

*pmg_session_add_group*(_session_, _group_, _err_)++
*pmg_session_add_events*(_session_, _events_, _err_)++
*pmg_session_add_metrics*(_session_, _metrics_, _err_)
	Take what *-g*, *-e* and *-M* of *pmugate*(1) take. Choose the CPUs before
	adding metrics.

*pmg_session_set_wait*(_session_, _milliseconds_, _err_)++
*pmg_session_set_background*(_session_, _background_, _err_)
	Do what *--wait* and *--background* do. A wait may last a week.

*pmg_session_acquire*(_session_, _err_)
	Takes the counters, which count from now on.

*pmg_session_start*(_session_, _err_)
	Sets the counts and the time back to 0.

*pmg_session_read*(_session_, _&result_, _err_)++
*pmg_session_stop*(_session_, _&result_, _err_)
	Give a result. The second also gives the counters back. If the daemon has gone
	away they still succeed, and every value says so.

*pmg_session_free*(_session_), *pmg_result_free*(_result_)
	Release them, in either order.

## Results

The first four give a *struct pmg_value*, or NULL past the last. Its _value_ is a
number if _status_ is *PMG_OK*, and an estimate if it is *PMG_SCALED*. Otherwise
it is NaN, and _reason_ says why.

*pmg_result_count*(_result_, _index_), *pmg_result_metric*(_result_, _index_)
	One for each event or metric, and each CPU, socket or box.

*pmg_result_count_total*(_result_, _index_)++
*pmg_result_metric_total*(_result_, _index_)
	One for each event or metric, over all that was measured.

*pmg_result_seconds*(_result_), *pmg_result_source*(_result_)
	Give the wall time, and the source: "accessd", "perf", or "simulator" if the
	numbers are not real.

*pmg_status_name*(_status_), *pmg_version*()
	Give a status as a word, and the library's release.

# ERRORS

*-ERANGE*
	A bad CPU list, or too long a wait.

*-ENOENT*, *-EINVAL*, *-EOPNOTSUPP*
	An event or group that is unknown, faulty, or not for this CPU.

*-EBUSY*
	Others hold the counters.

*-EACCES*
	It is not permitted.

*-ENODEV*
	Nothing can be measured.

*-ECONNREFUSED*, *-ECONNRESET*, *-ETIMEDOUT*, *-EPROTO*
	No daemon; or it went away, does not answer, or cannot be understood.

*-EBADFD*
	The calls came in the wrong order.

*-ENOMEM*
	Out of memory.

# SEE ALSO

*pmugate*(1), *pmugate-marker*(3)
