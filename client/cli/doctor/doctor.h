/* `pmugate doctor` collects findings: the daemon's in served.c, and the kernel's in host.c. */
#pragma once

#include "client/cli/cli.h"
#include "client/session/session.h"

#define MAX_FINDINGS 64

enum level {
	LEVEL_OK,
	LEVEL_NOTE,    /* worth knowing; nothing is wrong */
	LEVEL_WARNING, /* something cannot be measured, or is open wider than may be meant */
	LEVEL_PROBLEM, /* the caller cannot measure */
};

struct finding {
	const char *check; /* scripts are written against these names */
	enum level level;
	char text[sizeof(struct pmg_error) + 256]; /* the cause, and then the remedy */
};

struct findings {
	size_t n;
	struct finding items[MAX_FINDINGS];
	int exit_status; /* that of the first problem */
};

__attribute__((format(printf, 4, 5))) void finding_add(struct findings *findings, enum level level,
						       const char *check, const char *format, ...);
/* The same for a problem. */
__attribute__((format(printf, 4, 5))) void finding_fail(struct findings *findings, int exit_status,
							const char *check, const char *format, ...);

/* What both the daemon and the kernel can tell. @rdpmc is -1 if it is not known. */
void finding_watchdog(struct findings *findings, bool is_on);
void finding_rdpmc(struct findings *findings, int rdpmc, bool on_demand);
void finding_job_without_cpuset(struct findings *findings);

void examine_daemon(struct findings *findings, const struct pmg_machine *machine,
		    const struct pmg_boxes *boxes, const struct pmg_activity *activity);
void examine_groups(struct findings *findings, const struct pmg_machine *machine,
		    const struct pmg_boxes *boxes, const struct pmg_activity *activity);

/* These read text files and stat() devices. They never open a device. */

/* Why the daemon could not be asked, given the library's @code and @error. */
void examine_socket(struct findings *findings, int code, const struct pmg_error *error);
/* What would hinder a daemon that was started now. */
void examine_host(struct findings *findings);
/* What can be switched off under a running daemon, which learns of it only when a write fails. */
void examine_writes(struct findings *findings);
void examine_likwid(struct findings *findings);

bool in_batch_job(void);
