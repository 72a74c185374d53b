/* A whole run, a sample or a region: its places, their readings, and its time. */
#pragma once

#include "client/machine/machine.h"
#include "client/result/reading.h"

/* What became of the pairs of a region's markers. */
struct pmg_pairs {
	uint64_t calls; /* these are in the counts */
	uint64_t migrated, preempted;
	bool is_unwatched; /* some may have been pre-empted unseen */
};

/* A 0 would claim that no pair was pre-empted. */
static inline bool pmg_preempted_is_unknown(const struct pmg_pairs *pairs)
{
	return !pairs->preempted && pairs->is_unwatched;
}

enum pmg_place_kind {
	PMG_PLACE_CPU,
	PMG_PLACE_UNMEASURED_CPU, /* a thread ran there; of @cpu, only the number is known */
	PMG_PLACE_ANY_CPU,	  /* perf follows a command, or one of its threads */
};

/* A CPU or a command; in a region, one thread on one CPU. */
struct pmg_place {
	enum pmg_place_kind kind;
	uint32_t host;
	struct pmg_cpu cpu;
	uint32_t thread; /* in a whole run, it numbers the commands of a host */

	/* The rest is of a region. */
	uint32_t pid;
	struct pmg_pairs pairs;
	double seconds;
	/* From the first begin to the last end, since the start of the run; both 0 if not known. */
	int64_t first_ns, last_ns;
	bool overlaps; /* see overlap.h */
	/* Shared counters tell these two times; each is 0 if it is not known. */
	double shared_seconds; /* the domains that it shows had counted pairs for at least this */
	double open_seconds;   /* its CPU had open pairs for at most this */
};

/* One rank's stay in a region. */
struct pmg_visit {
	size_t rank; /* an index into the job's ranks */
	uint64_t calls;
	double seconds;
};

#define PMG_NO_PAIR "no pair was completed"
#define PMG_NOT_MEASURED "the thread ran on a CPU that is not measured; pin it with -C, or widen -c"

struct pmg_numbers;

/* Starts as all zeros. */
struct pmg_section {
	struct pmg_place *places; /* by host; in a region, then by thread */
	size_t n_places;
	struct pmg_reading *readings; /* in the order of pmg_compare_readings() */
	size_t n_readings;
	double seconds;

	/* Of a region. */
	const char *name; /* NULL for any other section */
	unsigned pass;
	struct pmg_pairs pairs;
	size_t n_threads;	  /* that have a pair in the counts */
	uint64_t n_unmeasured;	  /* pairs on CPUs that are not measured */
	struct pmg_visit *visits; /* in a job, by rank */
	size_t n_visits;

	/* A merged file has no readings, so its sections have these in their place. */
	const struct pmg_numbers *stored;
};

void pmg_section_clear(struct pmg_section *section);

static inline bool pmg_is_region(const struct pmg_section *section)
{
	return section->name != NULL;
}

/* Whether the counts of a region include pairs of this place. */
static inline bool pmg_has_pairs(const struct pmg_place *place)
{
	return place->kind != PMG_PLACE_UNMEASURED_CPU && place->pairs.calls > 0;
}

static inline bool pmg_is_same_thread(const struct pmg_place *a, const struct pmg_place *b)
{
	return a->host == b->host && a->thread == b->thread;
}

/* Whether the place lies in a domain of @scope, and the number of that domain. */
bool pmg_place_has_scope(const struct pmg_place *place, unsigned scope);
uint32_t pmg_place_id(const struct pmg_place *place, unsigned scope);

/* The measured CPUs of a whole run. */
size_t pmg_section_count_cpus(const struct pmg_section *run);

void pmg_section_sort(struct pmg_section *section);

/* Gives a region whose places and readings are complete its pairs and time. 0 or -ENOMEM. */
int pmg_region_sum_up(struct pmg_section *region, const struct pmg_schema *schema);

/* If the runs of a replay differ in this column of instructions, gives every reading a note. */
void pmg_section_compare_runs(struct pmg_section *section, const struct pmg_schema *schema,
			      size_t column);

/* As pmg_reading_subtract() and _add(). They give false if a count has no twin in @before. */
bool pmg_section_subtract(struct pmg_section *section, const struct pmg_section *before,
			  const struct pmg_schema *schema);
bool pmg_section_add(struct pmg_section *section, const struct pmg_section *before,
		     const struct pmg_schema *schema);
