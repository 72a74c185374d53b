/* The state of evaluating one section: first each event, and then each metric. */
#pragma once

#include "client/result/notes.h"
#include "client/result/numbers.h"
#include "client/result/sum.h"

#define NO_DOMAIN UINT32_MAX

/* A CPU, socket or host that the section has places in. In a region, each place is a "CPU". */
struct domain {
	uint32_t host, id;
	uint32_t
		place; /* that shows its values: the first, and in a region the first with a pair */
	double seconds; /* the least time of a rate in it, whatever its counters' own time */
};

/* The CPUs of a domain that the section does not cover. */
struct bystanders {
	size_t n_busy, n_perhaps_busy;
};

struct domains {
	struct domain *items;
	size_t n;
	uint32_t *of_place; /* an index into @items, or NO_DOMAIN */
	/* For each domain, by the scope in which the section must lack a CPU; made when needed. */
	struct bystanders *bystanders[PMG_N_SCOPES];
};

/* What the host's busy times say about the counts of its CPUs. */
struct host_doubts {
	const char *disagreement; /* why they are not the command's, or NULL */
	size_t n_covered;	  /* CPUs that have a pair of the region */
	size_t n_outside;	  /* measured CPUs that have none, and worked in it all the same */
};

/* If memory runs out, the arena of @numbers remembers it, and what is missing stays empty. */
struct evaluation {
	const struct pmg_result *result;
	const struct pmg_schema *schema;
	const struct pmg_section *section;
	struct pmg_numbers *numbers;
	struct pmg_arena *arena;
	struct domains domains[PMG_N_RESULT_SCOPES]; /* each is made when needed */
	struct host_doubts *doubts;		     /* for each host */
};

/* domains.c */

/* NULL if memory has run out. */
const struct domains *pmg_domains_of(struct evaluation *ev, unsigned scope);

/* The CPUs of a domain of @scope whose own domain of the scope @narrowest is not covered. */
struct bystanders pmg_bystanders_of(struct evaluation *ev, unsigned scope, size_t domain,
				    unsigned narrowest);

void pmg_find_doubts(struct evaluation *ev);

/* events.c */

/* @readings are those of the event. */
void pmg_evaluate_event(struct evaluation *ev, size_t column, const struct pmg_reading *readings,
			size_t n);

/* A box as a term of sums, as far as it was counted in the set @passes. */
struct pmg_sum pmg_box_term(struct evaluation *ev, size_t column, const struct pmg_part *box,
			    uint64_t passes);

/* metrics.c */

void pmg_evaluate_metric(struct evaluation *ev, size_t column);

/* evaluate.c */

/* Gives the column a part for each domain of its scope, with no number yet. */
const struct domains *pmg_make_parts(struct evaluation *ev, size_t column);

/* What a total is that has no term, since the section has no domain of its scope. */
struct pmg_sum pmg_no_terms(const struct evaluation *ev);
