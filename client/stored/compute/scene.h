/*
 * From the boxes to values. Each scene of each host is evaluated like the result of one run. The
 * totals of the job are computed from the inputs of the hosts' totals.
 */
#pragma once

#include "client/stored/state.h"

/* The inputs of one metric, or the sum of one event, over the hosts so far. */
struct gathered {
	struct pmg_cell cell;
	size_t n_cells;
	double weight;
	bool is_average;
	struct pmg_number variables[PMG_N_VARIABLES];
	struct pmg_number *events; /* in the order of pmg_formula_events() */
};

struct scene {
	struct pmg_observer observer;
	struct pmg_merge *merge;
	struct node *node;
	uint32_t number;
	struct box **boxes;
	size_t n_boxes, n_used;
	struct gathered *gathered; /* for each column */
	const struct section *section;
	double seconds; /* if not 0, the time of the host's rates */
};

/* Gathers the scene's totals. For the whole run it also gives @host its values. */
int pmg_scene_evaluate(struct scene *scene, const struct pmg_machine *machine,
		       struct pmg_host *host);

/* The observer of a scene. */
void pmg_gather_inputs(struct pmg_observer *observer, const struct pmg_group_metric *metric,
		       struct pmg_formula_inputs *inputs, double n_averaged);
/* @blank describes the event, or is NULL for a metric. */
void pmg_gather_cell(struct gathered *g, struct pmg_cell part, const struct pmg_count *blank);
/* A cell for each column. NULL if memory runs out. */
struct pmg_cell *pmg_gathered_totals(struct pmg_merge *merge, const struct gathered *gathered);
