/* What a stored run or a timeline's head says of the command, the host and the measured CPUs. */
#include "client/stored/read/read.h"

static void read_launch(struct document *document, const json_t *job, struct pmg_result *result)
{
	struct pmg_launch launch = {
		.is_rank = job != NULL,
		.job = pmg_text_of(job, "id"),
		.step = pmg_text_of(job, "step"),
		.rank = -1,
	};

	if (json_object_get(job, "rank"))
		launch.rank = (int64_t)pmg_need_whole(document, job, "rank", INT32_MAX);
	if (json_object_get(job, "ranks"))
		launch.size = (int64_t)pmg_need_whole(document, job, "ranks", INT32_MAX);
	pmg_result_set_launch(result, &launch);
}

struct pmg_result *pmg_read_description(struct document *document, const json_t *head,
					struct pmg_schema *schema)
{
	struct pmg_result *result = schema ? pmg_result_new(schema) : NULL;
	const json_t *machine = json_object_get(head, "machine");
	const json_t *command = json_object_get(head, "command");

	if (schema && !result)
		pmg_document_lacks_memory(document);
	pmg_schema_release(schema);
	if (!result)
		return NULL;

	result->source = pmg_arena_text(&result->arena, pmg_need_text(document, head, "source"));
	result->arch = pmg_kept_text(result, machine, "arch");
	result->brand = pmg_kept_text(result, machine, "brand");
	result->base_hz = pmg_whole_of(head, "base_hz");
	result->started = pmg_real_of(head, "started");
	read_launch(document, json_object_get(head, "job"), result);
	if (PMG_ARENA_ARRAY(&result->arena, result->command, json_array_size(command)))
		for (; result->n_command_words < json_array_size(command);
		     result->n_command_words++)
			result->command[result->n_command_words] = pmg_arena_text(
				&result->arena, json_string_value(json_array_get(
							command, result->n_command_words)));
	return result;
}

static void read_topology(struct document *document, const json_t *topology,
			  struct pmg_result *result)
{
	struct pmg_host *host = result->hosts;
	const json_t *numa_nodes = json_object_get(topology, "node");

	if (!pmg_host_make_cpus(host, json_array_size(numa_nodes), &result->arena))
		return;
	for (unsigned scope = 0; scope < PMG_N_SCOPES; scope++) {
		const json_t *ids = json_object_get(topology, pmg_scope_name(scope));

		for (size_t i = 0; i < host->n_cpus; i++)
			host->cpus[i].cpu.domain[scope] = pmg_need_id(document, ids, i, "topology");
	}
	for (size_t i = 0; i < host->n_cpus; i++) {
		host->cpus[i].cpu.node = pmg_need_id(document, numa_nodes, i, "topology");
		if (i && host->cpus[i].cpu.domain[PMG_SCOPE_CPU] <=
				 host->cpus[i - 1].cpu.domain[PMG_SCOPE_CPU])
			pmg_document_reject(document, "topology");
	}
	pmg_host_count_domains(host);
}

static void read_host(struct document *document, const json_t *head, struct pmg_result *result)
{
	const json_t *machine = json_object_get(head, "machine");
	struct pmg_host *host =
		pmg_result_add_host(result, pmg_need_text(document, machine, "host"));

	if (!host)
		return;
	host->node = strtoull(pmg_text_of(head, "node"), NULL, 16);
	host->daemon = strtoull(pmg_text_of(head, "daemon"), NULL, 16);
	read_topology(document, json_object_get(head, "topology"), result);
	/* Release 0.1.0 gave the perf source the topology of a single CPU. */
	host->n_domains[PMG_SCOPE_CPU] = pmg_whole_of(machine, "cpus") ?: host->n_cpus;
	if (pmg_whole_of(machine, "sockets"))
		host->n_domains[PMG_SCOPE_SOCKET] = pmg_whole_of(machine, "sockets");
}

static void read_places(struct document *document, const json_t *cpus, struct pmg_result *result)
{
	const struct pmg_schema *schema = result->schema;
	bool has_command = !pmg_is_hardware_scope(schema->columns[schema->n_events - 1].scope);
	struct pmg_section *run = &result->run;

	if (!PMG_EXTEND(run->places, run->n_places,
			json_array_size(cpus) + (has_command ? 1 : 0))) {
		pmg_document_lacks_memory(document);
		return;
	}
	if (has_command)
		run->places[run->n_places - 1].kind = PMG_PLACE_ANY_CPU;

	for (size_t i = 0; i < json_array_size(cpus); i++) {
		struct pmg_host_cpu *cpu =
			pmg_host_cpu(result->hosts, pmg_need_id(document, cpus, i, "cpus"));

		if (!cpu || cpu->is_measured) {
			pmg_document_reject(document, "cpus");
			return;
		}
		cpu->is_measured = true;
		run->places[i].cpu = cpu->cpu;
	}
	if (!json_array_size(cpus) && pmg_is_hardware_scope(schema->columns[0].scope))
		pmg_document_reject(document, "cpus");
}

struct pmg_result *pmg_unless_faulty(struct document *document, struct pmg_result *result)
{
	if (result && result->arena.out_of_memory)
		pmg_document_lacks_memory(document);
	if (!document->code)
		return result;
	pmg_result_free(result);
	return NULL;
}

struct pmg_result *pmg_read_setting(struct document *document, const json_t *head,
				    const json_t *totals)
{
	struct pmg_result *result =
		pmg_read_description(document, head, pmg_read_schema(document, head, totals));

	if (result)
		read_host(document, head, result);
	result = pmg_unless_faulty(document, result);
	if (result)
		read_places(document, json_object_get(head, "cpus"), result);
	return pmg_unless_faulty(document, result);
}
