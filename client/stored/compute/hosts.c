/* Goes through the hosts, and through the scenes of each. */
#include <string.h>

#include "client/stored/compute/scene.h"

static struct pmg_machine *make_machine(const struct pmg_merge *merge, const struct node *node)
{
	size_t n_own = node->n_stand_ins > node->n_windows ? node->n_stand_ins : node->n_windows;
	size_t n = merge->is_of_threads ? n_own : node->n_cpus;
	struct pmg_machine *machine = calloc(1, sizeof(*machine) + n * sizeof(machine->cpus[0]));
	if (!machine)
		return NULL;

	machine->pmu.base_hz = merge->job.base_hz;
	machine->n_cpus = n;
	for (size_t i = 0; i < n; i++)
		machine->cpus[i] =
			merge->is_of_threads ? (struct pmg_cpu){ { i, i } } : node->cpus[i];
	for (unsigned scope = 0; scope < PMG_N_SCOPES; scope++) {
		struct wire_cpuset seen = { 0 };
		for (size_t i = 0; i < n; i++) {
			machine->n_domains[scope] +=
				!wire_cpuset_has(&seen, machine->cpus[i].domain[scope]);
			wire_cpuset_add(&seen, machine->cpus[i].domain[scope]);
		}
	}
	return machine;
}

static int compare_box_pointers(const void *a, const void *b)
{
	return pmg_compare_boxes(*(struct box *const *)a, *(struct box *const *)b);
}

static int evaluate_node(struct pmg_merge *merge, struct node *node, struct pmg_host *host,
			 struct gathered *gathered)
{
	if (merge->is_of_threads && node->n_windows > WIRE_MAX_CPUS)
		return -EINVAL;
	struct pmg_machine *machine PMG_AUTO_FREE = make_machine(merge, node);
	int r = machine ? 0 : -ENOMEM;

	host->seconds = (double)pmg_stretches_join(node->windows, node->n_windows, PMG_JOIN_UNION)
				.enabled_ns /
			1e9;
	qsort(node->boxes, node->n_boxes, sizeof(struct box *), compare_box_pointers);
	for (size_t first = 0; first < node->n_boxes && r == 0;) {
		uint32_t number = node->boxes[first]->scene;
		struct scene scene = {
			{ pmg_gather_inputs }, merge, node, number, &node->boxes[first]
		};

		for (; first < node->n_boxes && node->boxes[first]->scene == number; first++)
			scene.n_boxes++;
		scene.gathered = &gathered[number * merge->job.n_columns];
		scene.seconds = number == WHOLE_RUN && node->n_windows > 1 ? host->seconds : 0;
		r = pmg_scene_evaluate(&scene, machine, host);
	}
	return r;
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp((*(struct node *const *)a)->name, (*(struct node *const *)b)->name);
}

static int make_hosts(struct pmg_merge *merge)
{
	struct pmg_job *job = &merge->job;
	size_t *places PMG_AUTO_FREE = calloc(merge->n_nodes + 1, sizeof(*places));

	job->hosts = pmg_pool_alloc(&merge->pool, merge->n_nodes, sizeof(*job->hosts));
	if (!places || !job->hosts)
		return -ENOMEM;
	qsort(merge->nodes, merge->n_nodes, sizeof(struct node *), compare_names);
	for (; job->n_hosts < merge->n_nodes; job->n_hosts++) {
		const struct node *node = merge->nodes[job->n_hosts];
		struct pmg_cell *totals =
			pmg_pool_alloc(&merge->pool, job->n_columns, sizeof(*totals));
		if (!totals)
			return -ENOMEM;
		for (size_t c = 0; c < job->n_columns; c++)
			totals[c] = pmg_cell_missing("no rank of this host measured anything");
		job->hosts[job->n_hosts] =
			(struct pmg_host){ node->name, node->n_ranks, 0, totals };
		places[node->index] = job->n_hosts;
	}
	for (size_t i = 0; i < job->n_ranks; i++)
		job->ranks[i].host = places[job->ranks[i].host];
	return 0;
}

/* A software event counts one rank's command, so the ranks' totals add up. */
static int add_own_event(struct pmg_job *job, size_t column, struct gathered *of_job)
{
	struct gathered *of_hosts PMG_AUTO_FREE = calloc(job->n_hosts + 1, sizeof(*of_hosts));
	if (!of_hosts)
		return -ENOMEM;

	for (const struct pmg_rank *rank = job->ranks; rank < job->ranks + job->n_ranks; rank++)
		if (rank->totals)
			pmg_gather_cell(&of_hosts[rank->host], rank->totals[column], NULL);
	for (size_t i = 0; i < job->n_hosts; i++) {
		struct pmg_host *host = &job->hosts[i];
		if (!of_hosts[i].n_cells)
			continue;
		host->totals[column] = of_hosts[i].cell;
		host->parts[host->n_parts++] =
			(struct pmg_part){ column, 0, 0, "", of_hosts[i].cell };
		pmg_gather_cell(of_job, of_hosts[i].cell, NULL);
	}
	return 0;
}

int pmg_merge_compute(struct pmg_merge *merge, struct pmg_error *err)
{
	struct pmg_job *job = &merge->job;
	struct gathered *gathered PMG_AUTO_FREE =
		calloc((job->n_regions + 1) * job->n_columns + 1, sizeof(*gathered));
	size_t n_measured = 0;

	if (!gathered || make_hosts(merge) < 0)
		return pmg_no_memory(err);
	for (size_t i = 0; i < job->n_hosts; i++) {
		struct node *node = merge->nodes[i];
		if (!node->first_file)
			continue;

		int r = node->n_boxes ? evaluate_node(merge, node, &job->hosts[i], gathered)
				      : -EINVAL;
		if (r == -ENOMEM)
			return pmg_no_memory(err);
		if (r < 0)
			return pmg_fail(
				err, r,
				"the counts of host %s do not fit the CPUs that %s describes; "
				"is a file damaged, or do two machines have that name?",
				node->name, node->first_file);
		job->seconds += (job->hosts[i].seconds - job->seconds) / (double)++n_measured;
	}
	for (size_t c = merge->n_events - merge->n_own_events; c < merge->n_events; c++)
		if (add_own_event(job, c, &gathered[c]) < 0)
			return pmg_no_memory(err);
	job->totals = pmg_gathered_totals(merge, gathered);
	for (size_t i = 0; i < job->n_regions; i++)
		job->regions[i].totals =
			pmg_gathered_totals(merge, &gathered[(i + 1) * job->n_columns]);
	return merge->pool.out_of_memory ? pmg_no_memory(err) : 0;
}
