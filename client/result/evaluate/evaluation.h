/* The state of evaluating one group, and its events' sums over domains. */
#pragma once

#include <math.h>

#include "client/result/evaluate.h"

/* One more scope, whose only domain is the whole selection. */
#define SCOPE_ALL PMG_N_SCOPES

/* The counts of one event in one domain. Starts as all zeros. */
struct sum {
	struct pmg_number quantity;
	uint64_t count;
	size_t n_present; /* instances that the chip has */
	size_t n_timed;
	double seconds; /* of the @n_timed boxes together */
};

struct event {
	const struct pmg_count *counts;
	size_t n_counts;
	enum pmg_scope scope;
	struct sum *sums[SCOPE_ALL + 1]; /* for each domain of a scope; made when needed */
	struct pmg_count *own;		 /* @counts, if they are not the result's */
};

struct evaluation {
	struct pmg_result *result;
	const struct pmg_selection *selection;
	const struct pmg_group *group;
	const char *group_name;
	struct event *events;
	struct event *parts;	   /* of the events, for the metric at hand */
	struct pmg_number *inputs; /* one for each event */
};

static inline size_t n_domains(const struct evaluation *ev, unsigned scope)
{
	return scope == SCOPE_ALL ? 1 : ev->selection->n_domains[scope];
}

static inline struct pmg_value placed(struct pmg_value value, const struct evaluation *ev,
				      unsigned scope, size_t domain)
{
	value.scope = scope == SCOPE_ALL ? PMG_SCOPE_ALL_NAME : pmg_scope_names[scope];
	value.id = scope == SCOPE_ALL ? 0 : pmg_selection_id(ev->selection, scope, domain);
	return value;
}

static inline struct pmg_value filled(struct pmg_value value, struct pmg_number quantity)
{
	value.status = (enum pmg_status)quantity.status;
	bool has_number = pmg_value_has_number(&value);
	value.value = has_number ? quantity.value : NAN;
	value.coverage = value.status == PMG_SCALED ? quantity.coverage : has_number;
	value.reason = value.status == PMG_OK || !quantity.reason ? "" : quantity.reason;
	return value;
}

static inline struct pmg_number known(double value)
{
	return (struct pmg_number){ .value = value, .coverage = 1 };
}

static inline struct pmg_number unknown(const char *reason)
{
	return (struct pmg_number){ .status = PMG_UNAVAILABLE, .reason = reason };
}

/* The event's sums in each domain of @scope, which is its own or a wider one. */
int pmg_make_sums(const struct evaluation *ev, struct event *event, unsigned scope);

void pmg_clear_sums(struct event *event);

void pmg_total_add(struct pmg_total *total, const struct pmg_value *part);

/* Returns 0, -ENOMEM, or -EINVAL if the event has no counts. */
int pmg_total_event(const struct evaluation *ev, struct event *event, struct pmg_total *total);

/* Appends the metric's values to the result. Each event has been through pmg_total_event(). */
int pmg_evaluate_metric(const struct evaluation *ev, const struct pmg_group_metric *definition,
			struct pmg_total *total);
