/* A node that a result was measured on, and whose work its counters saw there. */
#pragma once

#include "client/base/arena.h"
#include "client/machine/machine.h"

struct pmg_host_cpu {
	struct pmg_cpu cpu;
	bool is_measured;
	/* The seconds in which it was busy. The two differ only where ranks were joined. */
	double least_busy, most_busy;
	/* In a job: why its counts were not those of the one rank that measured it then; or NULL.
	 */
	const char *disagreement;
	bool is_shared; /* ranks measured it at the same time */
};

struct pmg_host {
	const char *name;
	uint64_t node;	 /* the same throughout one boot of one node; 0 if it is not known */
	uint64_t daemon; /* new at each start of the daemon; 0 if there was none */

	struct pmg_host_cpu *cpus; /* in ascending order; none if nothing could be measured */
	size_t n_cpus;
	size_t n_domains[PMG_N_SCOPES], n_numa_nodes;

	size_t n_ranks;
	unsigned n_passes;
	unsigned n_runs; /* that a replay has counted; 0 if it is none */
	double seconds;	 /* in which any rank was measured; of a replay, in the average run */
	double longest_rank_seconds;
	uint64_t end_ns; /* by the daemon's clock */

	/* Counters belong to CPUs, and users ask about a command. These tell how far both agree. */
	struct pmg_work {
		bool is_known;	 /* if not, no CPU has a busy time either */
		bool is_of_cpus; /* the user has named the CPUs, and not the command, as the subject
				  */
		double command_seconds; /* of CPU time */
	} work;
};

/* Gives the host room for @n CPUs. Once they are filled in, it can count their domains. */
bool pmg_host_make_cpus(struct pmg_host *host, size_t n, struct pmg_arena *arena);
void pmg_host_count_domains(struct pmg_host *host);

/* NULL if the host has no CPU of that number. */
struct pmg_host_cpu *pmg_host_cpu(const struct pmg_host *host, uint32_t number);

/* "0-3,8", to be freed. NULL if memory runs out. */
char *pmg_host_measured_cpus(const struct pmg_host *host);

/* The online cores of the socket or die with the number @id. */
size_t pmg_host_cores_in(const struct pmg_host *host, unsigned scope, uint32_t id);

/* How the command's work and that of the measured CPUs overlap, in seconds of CPU time. */
struct pmg_shares {
	double measured;  /* all that the measured CPUs did */
	double others;	  /* of that, what was not the command's */
	double elsewhere; /* what the command did on other CPUs */
};

struct pmg_shares pmg_host_shares(const struct pmg_host *host);

/* Why the counts of the measured CPUs are not the command's; NULL if they may pass as that. */
const char *pmg_host_disagreement(const struct pmg_host *host, struct pmg_arena *arena);

enum pmg_activity_level {
	PMG_CPU_QUIET,
	PMG_CPU_PERHAPS_BUSY,
	PMG_CPU_BUSY,
};

/* What a CPU did during the whole run, and during a region of @seconds that it has no pair of. */
enum pmg_activity_level pmg_cpu_in_run(const struct pmg_host *host, const struct pmg_host_cpu *cpu);
enum pmg_activity_level pmg_cpu_in_region(const struct pmg_host *host,
					  const struct pmg_host_cpu *cpu, double seconds);
