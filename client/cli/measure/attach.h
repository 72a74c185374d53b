/* -p and --job: measuring the CPUs of something that is running already, until it ends. */
#pragma once

#include "client/cli/measure/measure.h"

/* Starts as all zeros. */
struct attachment {
	const struct measure_request *request;
	struct pmg_session *session;
	uint64_t next_look_ns;

	/* Of a process. */
	unsigned long long birth; /* tells it from a later one with its pid */
	double first_cpu_seconds, cpu_seconds;

	uint64_t job_serial;
};

/* Checks the options against each other. Returns 0, or the exit status after a message. */
int attach_check(const struct measure_request *request);

/* Finds the process or the job, and has the session measure its CPUs unless -c names others. */
int attach_open(struct attachment *attachment, const struct measure_request *request,
		struct pmg_session *session, struct pmg_error *err);
/* Call it when the counting begins. */
void attach_begin(struct attachment *attachment);
/* Returns the nanoseconds until its next call, or CHILD_TIME_IS_UP once the subject has ended. */
int64_t attach_tick(struct attachment *attachment);
/* Tells @result how much of the CPUs' work was the process's. */
void attach_describe(const struct attachment *attachment, struct pmg_result *result);
