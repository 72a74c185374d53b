/*
 * libpmugate: hardware performance counters for ordinary users, through pmugate-accessd.
 * Build with `pkg-config --cflags --libs pmugate`.
 *
 *   open -> [set_cpus] -> add_group or add_events... -> acquire -> [start] -> [read...] -> stop
 *
 * A call that returns int gives 0, or a negative errno and a message in @err, which may be NULL.
 * It sets its output only on success.
 *
 *   -ERANGE           a bad CPU list, no such CPU, or too long a wait
 *   -ENOENT, -EINVAL  an unknown or faulty event or group, or events that need too many passes
 *   -EOPNOTSUPP       a group that this CPU cannot count
 *   -EBUSY            others hold the counters
 *   -EACCES           not permitted
 *   -ENODEV           nothing that was asked for can be measured here
 *   -ECONNREFUSED, -ECONNRESET, -ETIMEDOUT, -EPROTO
 *                     no daemon; or it went away, does not answer, or cannot be understood
 *   -EBADFD           a call out of turn
 *   -ENOMEM           out of memory
 *
 * The library never prints, exits or raises a signal. One thread at a time may use a session.
 */
#ifndef PMUGATE_H
#define PMUGATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PMG_API __attribute__((visibility("default")))

/* The caller allocates it, so its size never changes. */
struct pmg_error {
	char message[1024]; /* the cause, and what to do next */
};

/* The release of the library, such as "0.1.0". */
PMG_API const char *pmg_version(void);

/* Measuring */

struct pmg_session;
struct pmg_result;

/* A NULL @socket_path means $PMUGATE_SOCKET, or else /run/pmugate/accessd.sock. */
PMG_API int pmg_session_open(const char *socket_path, struct pmg_session **session,
			     struct pmg_error *err);

enum pmg_source {
	PMG_SOURCE_AUTO,   /* the daemon; or perf, if none runs and $PMUGATE_SOCKET is not set */
	PMG_SOURCE_DAEMON, /* as pmg_session_open(NULL, ...) */
	/*
	 * perf_event_open(), for the thread that acquires and those that it starts from then on.
	 * The CPUs, the wait and the background have no effect.
	 */
	PMG_SOURCE_PERF,
};

PMG_API int pmg_session_open_source(enum pmg_source source, struct pmg_session **session,
				    struct pmg_error *err);

/* Gives back any counters that it still holds. NULL is harmless. */
PMG_API void pmg_session_free(struct pmg_session *session);

/*
 * Chooses the CPUs to measure, such as "0-3" or "S1:0-7". It pins nothing. Without this call, or
 * with a NULL @list, they are those that the calling thread may run on.
 */
PMG_API int pmg_session_set_cpus(struct pmg_session *session, const char *list,
				 struct pmg_error *err);

/* The kernel's number of the @index-th chosen CPU, or -1 past the last. */
PMG_API int pmg_session_cpu(const struct pmg_session *session, size_t index);

/* Adds a group by name ("MEM") or by path, or a LIKWID event string. */
PMG_API int pmg_session_add_group(struct pmg_session *session, const char *group,
				  struct pmg_error *err);

/* Adds events, joined by commas, in vendor, LIKWID or perf spelling. */
PMG_API int pmg_session_add_events(struct pmg_session *session, const char *events,
				   struct pmg_error *err);

/*
 * Adds named metrics and groups of them, joined by commas, as `pmugate metrics` lists them. Choose
 * the CPUs first: some formulas depend on whether whole cores are measured.
 */
PMG_API int pmg_session_add_metrics(struct pmg_session *session, const char *metrics,
				    struct pmg_error *err);

/*
 * Lets pmg_session_acquire() queue for busy counters for up to @milliseconds; the default is 0.
 * Signals do not cut the wait short. More than a week is -ERANGE.
 */
PMG_API int pmg_session_set_wait(struct pmg_session *session, uint64_t milliseconds,
				 struct pmg_error *err);

/*
 * A background session gives its counters up whenever another needs them, and resumes by itself.
 * Busy counters do not refuse it. Values that were not counted throughout are PMG_SCALED.
 */
PMG_API int pmg_session_set_background(struct pmg_session *session, bool background,
				       struct pmg_error *err);

/* Takes the counters, which count from now on. After a refusal it may be tried again. */
PMG_API int pmg_session_acquire(struct pmg_session *session, struct pmg_error *err);

/*
 * The next three do not fail if the daemon goes away: results still come, with every value
 * unavailable for that reason.
 */

/* Sets the counts and the time back to 0. Call it just before the work to be measured. */
PMG_API int pmg_session_start(struct pmg_session *session, struct pmg_error *err);

/* What was counted since the start. Counting goes on. */
PMG_API int pmg_session_read(struct pmg_session *session, struct pmg_result **result,
			     struct pmg_error *err);

/* The last reading. It gives the counters back, and the session may acquire them again. */
PMG_API int pmg_session_stop(struct pmg_session *session, struct pmg_result **result,
			     struct pmg_error *err);

/* Results. One may outlive its session, and owns all that its functions return. */

/* From best to worst. Treat a status that you do not know as not measured. */
enum pmg_status {
	PMG_OK,		 /* counted for the whole time */
	PMG_SCALED,	 /* counted for part of it, and extrapolated */
	PMG_DISTURBED,	 /* no number: something else touched the counter */
	PMG_UNAVAILABLE, /* no number: not measured, or undefined */
};

/*
 * A count or a metric. No string is NULL; one that does not apply is empty. Later releases add
 * fields at the end, so reach a value only through the pointer that the library returns.
 */
struct pmg_value {
	const char *group;
	const char *name;    /* of the event as it was asked for, or of the metric */
	const char *unit;    /* such as "J" or "MBytes/s" */
	const char *counter; /* where the event ran, in LIKWID's names */
	const char *scope;   /* "cpu", "core", "l3", "die", "socket", "command" or "all" */
	const char *reason;  /* why there is no number, or only an estimate */
	const char *note;    /* what to know before using the number */
	double value;	     /* NaN if there is no number */
	double coverage;     /* the share of the time that was counted, from 0 to 1 */
	uint64_t count;	     /* if @is_count: @value, with all its 64 bits */
	uint32_t id;	     /* of the CPU, socket or other domain of @scope */
	enum pmg_status status;
	bool is_count; /* false for energy, for metrics, and where there is no number */
};

/* These give the @index-th value of their kind, or NULL past the last. */

/* One for each event and counter instance. */
PMG_API const struct pmg_value *pmg_result_count(const struct pmg_result *result, size_t index);
/* One for each metric and each domain of its scope. */
PMG_API const struct pmg_value *pmg_result_metric(const struct pmg_result *result, size_t index);
/* One for each event: its sum over all that was measured. */
PMG_API const struct pmg_value *pmg_result_count_total(const struct pmg_result *result,
						       size_t index);
/* One for each metric: its value for all that was measured, computed from those sums. */
PMG_API const struct pmg_value *pmg_result_metric_total(const struct pmg_result *result,
							size_t index);

/* The wall time from the start to the reading. */
PMG_API double pmg_result_seconds(const struct pmg_result *result);

/* Where the numbers come from: "accessd", "perf", or "simulator" if they are not real. */
PMG_API const char *pmg_result_source(const struct pmg_result *result);

/* NULL is harmless. */
PMG_API void pmg_result_free(struct pmg_result *result);

/* "ok", "scaled", "disturbed" or "unavailable". */
PMG_API const char *pmg_status_name(enum pmg_status status);

#ifdef __cplusplus
}
#endif

#endif
