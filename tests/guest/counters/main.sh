#!/bin/sh
# Lists the symbols that the plugin needs, or serves the tests.

if [ "${task:-}" = symbols ]; then
	grep -F -e ' native_' -e ' pv_ops' -e ' _stext' -e ' _etext' /proc/kallsyms |
		grep -E ' (native_(cpuid|read_pmc|(read|write)_msr(_safe)?)|pv_ops|_stext|_etext)$'
else
	# For a CPU that it knows, perf takes seconds here to load its lists of events.
	export PERF_CPUID=Unknown-0-0-0
	# CPU 0 is measured, so it runs only what a test puts there.
	cd /tmp && taskset -c 1 relay
fi
