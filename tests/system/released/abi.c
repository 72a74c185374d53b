/*
 * What programs and clients that are already built rely on. It only has to compile. Add a line for
 * what is new; to change one takes a new soname or protocol version.
 */
#include "accessd/protocol.h"
#include "client/bindings/likwid/likwid.h"
#include "client/pmugate-marker.h"
#include "client/pmugate.h"

#define SIZE(type, size) _Static_assert(sizeof(struct type) == (size), #type)
#define FIELD(type, field, offset, size)                                                \
	_Static_assert(offsetof(struct type, field) == (offset) &&                      \
			       sizeof(__typeof__(((struct type *)0)->field)) == (size), \
		       #field)
#define VALUE(name, value) _Static_assert((name) == (value), #name)
#define CALL(name, result, ...) \
	_Static_assert(__builtin_types_compatible_p(__typeof__(name), result(__VA_ARGS__)), #name)

/* The libraries */

SIZE(pmg_error, 1024);
FIELD(pmg_error, message, 0, 1024);

FIELD(pmg_value, group, 0, 8);
FIELD(pmg_value, name, 8, 8);
FIELD(pmg_value, unit, 16, 8);
FIELD(pmg_value, counter, 24, 8);
FIELD(pmg_value, scope, 32, 8);
FIELD(pmg_value, reason, 40, 8);
FIELD(pmg_value, note, 48, 8);
FIELD(pmg_value, value, 56, 8);
FIELD(pmg_value, coverage, 64, 8);
FIELD(pmg_value, count, 72, 8);
FIELD(pmg_value, id, 80, 4);
FIELD(pmg_value, status, 84, 4);
FIELD(pmg_value, is_count, 88, 1);

VALUE(PMG_SOURCE_AUTO, 0);
VALUE(PMG_SOURCE_DAEMON, 1);
VALUE(PMG_SOURCE_PERF, 2);

VALUE(PMG_OK, 0);
VALUE(PMG_SCALED, 1);
VALUE(PMG_DISTURBED, 2);
VALUE(PMG_UNAVAILABLE, 3);

SIZE(pmg_region_totals, 64);
FIELD(pmg_region_totals, calls, 0, 8);
FIELD(pmg_region_totals, migrated, 8, 8);
FIELD(pmg_region_totals, preempted, 16, 8);
FIELD(pmg_region_totals, seconds, 24, 8);

CALL(pmg_version, const char *, void);
CALL(pmg_session_open, int, const char *, struct pmg_session **, struct pmg_error *);
CALL(pmg_session_open_source, int, enum pmg_source, struct pmg_session **, struct pmg_error *);
CALL(pmg_session_free, void, struct pmg_session *);
CALL(pmg_session_set_cpus, int, struct pmg_session *, const char *, struct pmg_error *);
CALL(pmg_session_cpu, int, const struct pmg_session *, size_t);
CALL(pmg_session_add_group, int, struct pmg_session *, const char *, struct pmg_error *);
CALL(pmg_session_add_events, int, struct pmg_session *, const char *, struct pmg_error *);
CALL(pmg_session_add_metrics, int, struct pmg_session *, const char *, struct pmg_error *);
CALL(pmg_session_set_wait, int, struct pmg_session *, uint64_t, struct pmg_error *);
CALL(pmg_session_set_background, int, struct pmg_session *, bool, struct pmg_error *);
CALL(pmg_session_acquire, int, struct pmg_session *, struct pmg_error *);
CALL(pmg_session_start, int, struct pmg_session *, struct pmg_error *);
CALL(pmg_session_read, int, struct pmg_session *, struct pmg_result **, struct pmg_error *);
CALL(pmg_session_stop, int, struct pmg_session *, struct pmg_result **, struct pmg_error *);
CALL(pmg_result_count, const struct pmg_value *, const struct pmg_result *, size_t);
CALL(pmg_result_metric, const struct pmg_value *, const struct pmg_result *, size_t);
CALL(pmg_result_count_total, const struct pmg_value *, const struct pmg_result *, size_t);
CALL(pmg_result_metric_total, const struct pmg_value *, const struct pmg_result *, size_t);
CALL(pmg_result_seconds, double, const struct pmg_result *);
CALL(pmg_result_source, const char *, const struct pmg_result *);
CALL(pmg_result_free, void, struct pmg_result *);
CALL(pmg_status_name, const char *, enum pmg_status);
CALL(pmg_marker_begin, int, const char *);
CALL(pmg_marker_end, int, const char *);
CALL(pmg_region_get, struct pmg_region *, const char *);
CALL(pmg_region_begin, int, struct pmg_region *);
CALL(pmg_region_end, int, struct pmg_region *);
CALL(pmg_region_prepare, int, struct pmg_region *);
CALL(pmg_region_read, int, struct pmg_region *, struct pmg_region_totals *, double *, size_t);
CALL(pmg_marker_event, const char *, size_t);
CALL(pmg_region_reset, int, struct pmg_region *);
CALL(pmg_marker_next_group, int, void);
CALL(likwid_markerInit, void, void);
CALL(likwid_markerThreadInit, void, void);
CALL(likwid_markerClose, void, void);
CALL(likwid_markerRegisterRegion, int, const char *);
CALL(likwid_markerResetRegion, int, const char *);
CALL(likwid_markerNextGroup, void, void);
CALL(likwid_markerGetRegion, void, const char *, int *, double *, double *, int *);
CALL(likwid_markerWriteFile, int, const char *);
CALL(likwid_getProcessorId, int, void);
CALL(likwid_pinThread, int, int);
CALL(likwid_pinProcess, int, int);
CALL(topology_init, int, void);
CALL(HPMinit, int, void);
CALL(HPMaddThread, int, uint32_t);
CALL(HPMmode, void, int);
CALL(timer_init, void, void);
CALL(topology_finalize, void, void);
CALL(cpustr_to_cpulist, int, const char *, int *, int);
CALL(timer_getCycleClock, uint64_t, void);
CALL(perfmon_init, int, int, const int *);
CALL(perfmon_addEventSet, int, const char *);
CALL(perfmon_setupCounters, int, int);
CALL(perfmon_startCounters, int, void);
CALL(perfmon_readCounters, int, void);
CALL(perfmon_stopCounters, int, void);
CALL(perfmon_getLastResult, double, int, int, int);
CALL(perfmon_getLastTimeOfGroup, double, int);
CALL(perfmon_finalize, void, void);

/* Version 1 of the protocol. The records of replies may grow. */

SIZE(pmg_setting, 24);
FIELD(pmg_setting, config, 0, 8);
FIELD(pmg_setting, extra, 8, 16);

SIZE(wire_header, 8);
FIELD(wire_header, size, 0, 4);
FIELD(wire_header, version, 4, 2);
FIELD(wire_header, code, 6, 2);

SIZE(wire_cpuset, 1024);
FIELD(wire_cpuset, words, 0, 1024);

SIZE(wire_event, 32);
FIELD(wire_event, setting, 0, 24);
FIELD(wire_event, unit, 24, 1);
FIELD(wire_event, counter, 25, 1);
FIELD(wire_event, instance, 26, 2);
FIELD(wire_event, pass, 28, 1);

SIZE(wire_acquire, 1056);
FIELD(wire_acquire, header, 0, 8);
FIELD(wire_acquire, flags, 8, 4);
FIELD(wire_acquire, n_events, 12, 4);
FIELD(wire_acquire, wait_ms, 16, 4);
FIELD(wire_acquire, cpus, 32, 1024);

SIZE(wire_read, 32);
FIELD(wire_read, header, 0, 8);
FIELD(wire_read, flags, 8, 4);
FIELD(wire_read, cpu, 12, 4);
FIELD(wire_read, pass, 12, 4);
FIELD(wire_read, token, 16, 16);

SIZE(wire_ask_rdpmc, 16);
FIELD(wire_ask_rdpmc, header, 0, 8);
FIELD(wire_ask_rdpmc, may_raise, 8, 4);

SIZE(wire_admin, 344);
FIELD(wire_admin, header, 0, 8);
FIELD(wire_admin, op, 8, 4);
FIELD(wire_admin, uid, 12, 4);
FIELD(wire_admin, grants, 16, 4);
FIELD(wire_admin, name, 24, 64);
FIELD(wire_admin, job, 88, 256);

SIZE(wire_section, 8);
FIELD(wire_section, kind, 0, 2);
FIELD(wire_section, stride, 2, 2);
FIELD(wire_section, count, 4, 4);

FIELD(wire_machine, source, 0, 16);
FIELD(wire_machine, release, 16, 16);
FIELD(wire_machine, arch, 32, 16);
FIELD(wire_machine, brand, 48, 64);
FIELD(wire_machine, base_hz, 112, 8);
FIELD(wire_machine, grants, 120, 4);
FIELD(wire_machine, flags, 124, 4);
FIELD(wire_machine, instance, 128, 8);

FIELD(wire_cpu, domain, 0, 20);
FIELD(wire_cpu, node, 20, 4);
FIELD(wire_cpu, flags, 24, 4);

FIELD(wire_counter, unit, 0, 1);
FIELD(wire_counter, counter, 1, 1);
FIELD(wire_counter, bits, 2, 1);
FIELD(wire_counter, has_rdpru, 3, 1);
FIELD(wire_counter, scale, 8, 8);

FIELD(wire_unit, unit, 0, 4);
FIELD(wire_unit, instances, 4, 4);

FIELD(wire_box, unit, 0, 1);
FIELD(wire_box, state, 1, 1);
FIELD(wire_box, instance, 2, 2);
FIELD(wire_box, domain, 4, 4);
FIELD(wire_box, reason, 8, 4);

FIELD(wire_lease, id, 0, 8);
FIELD(wire_lease, token, 8, 16);

FIELD(wire_value, count, 0, 8);
FIELD(wire_value, enabled_ns, 8, 8);
FIELD(wire_value, running_ns, 16, 8);
FIELD(wire_value, tally, 24, 8);
FIELD(wire_value, total, 32, 8);
FIELD(wire_value, domain, 40, 4);
FIELD(wire_value, reason, 44, 4);
FIELD(wire_value, event, 48, 2);
FIELD(wire_value, instance, 50, 2);
FIELD(wire_value, counter, 52, 1);
FIELD(wire_value, status, 53, 1);
FIELD(wire_value, flags, 54, 2);
FIELD(wire_value, read_ns, 56, 8);

FIELD(wire_permit, setting, 0, 4);
FIELD(wire_permit, lock, 8, 256);

FIELD(wire_health, flags, 0, 4);
FIELD(wire_health, rdpmc, 4, 4);
FIELD(wire_health, refusal, 8, 4);
FIELD(wire_health, cgroup, 12, 4);

FIELD(wire_holder, id, 0, 8);
FIELD(wire_holder, age_ns, 8, 8);
FIELD(wire_holder, uid, 16, 4);
FIELD(wire_holder, pid, 20, 4);
FIELD(wire_holder, flags, 24, 4);
FIELD(wire_holder, units, 28, 4);
FIELD(wire_holder, n_counters, 32, 4);
FIELD(wire_holder, n_yielded, 36, 4);
FIELD(wire_holder, cpus, 40, 4);

FIELD(wire_usage, unit, 0, 1);
FIELD(wire_usage, instance, 2, 2);
FIELD(wire_usage, domain, 4, 4);
FIELD(wire_usage, free, 8, 4);
FIELD(wire_usage, leased, 12, 4);
FIELD(wire_usage, outside, 16, 4);
FIELD(wire_usage, background, 20, 4);

VALUE(WIRE_HELLO, 1);
VALUE(WIRE_INFO, 2);
VALUE(WIRE_ACQUIRE, 3);
VALUE(WIRE_READ, 4);
VALUE(WIRE_RELEASE, 5);
VALUE(WIRE_STATUS, 6);
VALUE(WIRE_ADMIN, 7);
VALUE(WIRE_SWITCH, 8);
VALUE(WIRE_RDPMC, 9);

VALUE(WIRE_OK, 0);
VALUE(WIRE_E_VERSION, 1);
VALUE(WIRE_E_REQUEST, 2);
VALUE(WIRE_E_EVENT, 3);
VALUE(WIRE_E_UNAVAILABLE, 4);
VALUE(WIRE_E_BUSY, 5);
VALUE(WIRE_E_DENIED, 6);
VALUE(WIRE_E_CPU, 7);

VALUE(WIRE_ACQUIRE_BACKGROUND, 1);
VALUE(WIRE_ACQUIRE_MANUAL, 2);

VALUE(WIRE_READ_RESTART, 1);
VALUE(WIRE_READ_QUIET, 2);
VALUE(WIRE_READ_ONE_CPU, 4);
VALUE(WIRE_READ_NO_CORE, 8);

VALUE(WIRE_ADMIN_GRANT, 1);
VALUE(WIRE_ADMIN_REVOKE, 2);
VALUE(WIRE_ADMIN_PAUSE, 3);
VALUE(WIRE_ADMIN_RESUME, 4);
VALUE(WIRE_ADMIN_RELOAD, 5);
VALUE(WIRE_ADMIN_POLICY, 6);

VALUE(WIRE_TEXT, 1);
VALUE(WIRE_MACHINE, 2);
VALUE(WIRE_CPUS, 3);
VALUE(WIRE_COUNTERS, 4);
VALUE(WIRE_UNITS, 5);
VALUE(WIRE_BOXES, 6);
VALUE(WIRE_LEASE, 7);
VALUE(WIRE_VALUES, 8);
VALUE(WIRE_HEALTH, 9);
VALUE(WIRE_HOLDERS, 10);
VALUE(WIRE_USAGE, 11);
VALUE(WIRE_PERMIT, 12);

VALUE(WIRE_MACHINE_WATCHDOG, 1);

VALUE(WIRE_CPU_ALLOWED, 1);

VALUE(WIRE_BOX_LIVE, 0);
VALUE(WIRE_BOX_BUSY, 1);
VALUE(WIRE_BOX_UNPOPULATED, 2);
VALUE(WIRE_BOX_LACKING, 3);
VALUE(WIRE_BOX_PHANTOM, 4);
VALUE(WIRE_BOX_FAILED, 5);

VALUE(WIRE_COUNTED, 0);
VALUE(WIRE_DISTURBED, 1);
VALUE(WIRE_UNAVAILABLE, 2);
VALUE(WIRE_LACKING, 3);

VALUE(WIRE_VALUE_INTERRUPTED, 1);

VALUE(WIRE_HEALTH_PAUSED, 1);
VALUE(WIRE_HEALTH_WATCHDOG, 2);
VALUE(WIRE_HEALTH_JOB_CGROUPS, 4);
VALUE(WIRE_HEALTH_RDPMC_ON_DEMAND, 8);
VALUE(WIRE_HEALTH_BACKGROUND, 16);

VALUE(PMG_UNIT_CORE, 0);
VALUE(PMG_UNIT_IMC, 1);
VALUE(PMG_UNIT_ENERGY, 2);
VALUE(PMG_UNIT_SLICE, 3);
VALUE(PMG_UNIT_PCU, 4);
VALUE(PMG_UNIT_UBOX, 5);
VALUE(PMG_UNIT_HOME, 6);
VALUE(PMG_UNIT_LINK, 7);
VALUE(PMG_UNIT_IIO, 8);
VALUE(PMG_UNIT_SBOX, 9);
VALUE(PMG_UNIT_CLOCKS, 10);
VALUE(PMG_UNIT_CORE_SLEEP, 11);
VALUE(PMG_UNIT_SOCKET_SLEEP, 12);
VALUE(PMG_UNIT_CORE_HEAT, 13);
VALUE(PMG_UNIT_SOCKET_HEAT, 14);
VALUE(PMG_UNIT_L3, 15);
VALUE(PMG_UNIT_FABRIC, 16);
VALUE(PMG_UNIT_CORE_ENERGY, 17);
VALUE(PMG_UNIT_HBM, 18);
VALUE(PMG_UNIT_IMC_FREE, 19);
VALUE(PMG_UNIT_RDT, 20);

VALUE(PMG_SCOPE_CPU, 0);
VALUE(PMG_SCOPE_CORE, 1);
VALUE(PMG_SCOPE_L3, 2);
VALUE(PMG_SCOPE_DIE, 3);
VALUE(PMG_SCOPE_SOCKET, 4);

VALUE(PMG_GRANT_CORE, 1);
VALUE(PMG_GRANT_KERNEL, 2);
VALUE(PMG_GRANT_RDT, 4);
VALUE(PMG_GRANT_UNCORE, 8);
VALUE(PMG_GRANT_ENERGY, 16);
VALUE(PMG_GRANT_ANY_CPU, 32);
