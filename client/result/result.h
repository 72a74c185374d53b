/*
 * A result: readings, and all that is needed to understand them. A run, a sample, a stored file and
 * a merged job are the same thing with different readings. numbers.h evaluates one section of it.
 */
#pragma once

#include "client/base/error.h"
#include "client/result/host.h"
#include "client/result/job.h"
#include "client/result/section.h"

#define PMG_RESULT_FORMAT 1
#define PMG_TIMELINE_FORMAT 1

/* Where a process stands in a parallel job. */
struct pmg_launch {
	bool is_rank;
	const char *job, *step; /* empty if not known */
	int64_t rank;		/* -1 if not known */
	int64_t size;		/* 0 if not known */
};

struct pmg_warning {
	const char *kind; /* a word for programs */
	uint64_t count;	  /* of pairs, or whatever else the text counts */
	const char *text;
	bool is_of_markers;
};

/* Where a result is one interval of a timeline. */
struct pmg_sample {
	uint64_t number;
	double start, end; /* seconds since the timeline began */
	uint64_t missed;   /* deadlines that passed without a sample */
};

/* How much of a sample is written. */
enum pmg_sample_form {
	PMG_SAMPLE_CPUS,    /* all of it, as a result has it */
	PMG_SAMPLE_COLUMNS, /* all of it, in JSON with one item for each event and metric */
	PMG_SAMPLE_SOCKETS,
	PMG_SAMPLE_TOTALS,
	PMG_N_SAMPLE_FORMS,
};

const char *pmg_sample_form_name(enum pmg_sample_form form);
/* PMG_N_SAMPLE_FORMS if none has that name. */
enum pmg_sample_form pmg_sample_form_named(const char *name);

/* No string is NULL, and each is static or belongs to the arena. */
struct pmg_result {
	struct pmg_arena arena;
	struct pmg_schema *schema;

	const char *source, *arch, *brand;
	uint64_t base_hz; /* the nominal clock; 0 if not known */
	const char **command;
	size_t n_command_words;
	int exit_status; /* of a job, that of the first rank that failed */
	double started;	 /* in seconds since 1970; 0 if not known */
	struct pmg_launch launch;

	struct pmg_host *hosts; /* a job's are in the order of their names */
	size_t n_hosts;

	struct pmg_section run;
	struct pmg_section *regions; /* in the order of first use */
	size_t n_regions;

	struct pmg_markers {
		bool were_asked_for, were_active;
		const char *path, *text; /* how they read the counters: a word, and a sentence */
		unsigned n_passes;	 /* if above 1, a region has only the group of its pass */
		struct pmg_empty_pair {
			bool is_measured;
			double seconds;		   /* that the program spends in both calls */
			struct pmg_number *counts; /* see empty_pair.h */
		} empty_pair;
	} markers;

	struct pmg_warning *warnings;
	size_t n_warnings;

	bool is_sample;
	struct pmg_sample sample;
	bool was_killed;     /* it is the sum of the samples of a timeline that has no end */
	struct pmg_job *job; /* NULL for one run */
	struct pmg_repeats *repeats; /* NULL unless it is the mean of several runs; see repeats.h */

	struct pmg_views *views; /* for the calls of pmugate.h; NULL until it is published */
};

/* An empty result that shares @schema. NULL if memory runs out. */
struct pmg_result *pmg_result_new(struct pmg_schema *schema);

static inline void pmg_result_freep(struct pmg_result **result)
{
	pmg_result_free(*result);
}

/* If memory runs out, these give NULL or do nothing, and the result's arena remembers it. */

#define PMG_RESULT_APPEND(result, array, n)                     \
	({                                                      \
		__typeof__(array) item_ = PMG_APPEND(array, n); \
		(result)->arena.out_of_memory |= !item_;        \
		item_;                                          \
	})

struct pmg_host *pmg_result_add_host(struct pmg_result *result, const char *name);
/* It keeps a copy of each string. */
void pmg_result_warn(struct pmg_result *result, struct pmg_warning warning);
void pmg_result_set_command(struct pmg_result *result, const char *const *words, size_t n);
void pmg_result_set_launch(struct pmg_result *result, const struct pmg_launch *launch);

/* A copy whose strings live as long as @result. */
struct pmg_number pmg_result_keep_number(struct pmg_result *result, struct pmg_number number);
struct pmg_reading pmg_result_keep_reading(struct pmg_result *result, struct pmg_reading reading);

/* Whether perf counted all of it, for a command's threads and not for CPUs. */
bool pmg_result_follows_threads(const struct pmg_result *result);
bool pmg_result_is_simulated(const struct pmg_result *result);

/* The CPUs that a run or a job has measured. */
size_t pmg_result_count_cpus(const struct pmg_result *result);
bool pmg_have_same_command(const struct pmg_result *a, const struct pmg_result *b);

/*
 * The region with the name and pass of @like, or NULL. Runs of one program mostly have their
 * regions in one order, so the search starts at the index @hint.
 */
const struct pmg_section *pmg_result_find_region(const struct pmg_result *result,
						 const struct pmg_section *like, size_t hint);

/* The groups that were counted in @section. */
struct pmg_span pmg_section_groups(const struct pmg_result *result,
				   const struct pmg_section *section);

/*
 * Whether each event has readings for each domain, each once and in the same passes. If not, its
 * sums would be wrong. Returns 0, -EINVAL or -ENOMEM.
 */
int pmg_section_check(const struct pmg_result *result, const struct pmg_section *section);

/* Evaluates the whole run for the calls of pmugate.h. Returns 0 or -ENOMEM. */
int pmg_result_publish(struct pmg_result *result);
