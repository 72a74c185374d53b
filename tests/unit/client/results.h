/* Results that a test puts together by hand. Include it after cmocka.h. */
#pragma once

#include "client/report/report.h"

#define SECOND UINT64_C(1000000000)

/* A run on a node whose CPUs are numbered socket by socket. It has no places yet. */
static inline struct pmg_result *make_result(struct pmg_schema *schema, const char *host_name,
					     uint32_t n_sockets, uint32_t cpus_per_socket,
					     double seconds)
{
	static const char *const command[] = { "./program" };
	struct pmg_result *result = pmg_result_new(schema);
	struct pmg_host *host = pmg_result_add_host(result, host_name);

	assert_true(pmg_host_make_cpus(host, (size_t)n_sockets * cpus_per_socket, &result->arena));
	for (uint32_t i = 0; i < host->n_cpus; i++) {
		uint32_t socket = i / cpus_per_socket;

		host->cpus[i].cpu = (struct pmg_cpu){ { i, i, socket, socket, socket }, socket };
	}
	pmg_host_count_domains(host);
	pmg_result_set_command(result, command, 1);
	result->source = "accessd";
	result->arch = "skx";
	result->brand = "Xeon";
	result->run.seconds = seconds;
	host->seconds = seconds;
	return result;
}

static inline struct pmg_place *add_place(struct pmg_result *result, struct pmg_section *section,
					  uint32_t cpu)
{
	struct pmg_place *place = PMG_APPEND(section->places, section->n_places);

	assert_non_null(place);
	place->cpu = result->hosts->cpus[cpu].cpu;
	result->hosts->cpus[cpu].is_measured = true;
	return place;
}

/* It was counted throughout @ns. */
static inline struct pmg_reading make_reading(uint32_t column, uint32_t place, uint64_t raw,
					      uint64_t ns)
{
	return (struct pmg_reading){
		.column = column,
		.place = place,
		.reason = "",
		.counter_name = "",
		.raw = raw,
		.enabled_ns = ns,
		.running_ns = ns,
		.wall_ns = ns,
	};
}

static inline void add_reading(struct pmg_section *section, struct pmg_reading reading)
{
	struct pmg_reading *added = PMG_APPEND(section->readings, section->n_readings);

	assert_non_null(added);
	*added = reading;
}

/* To be freed. */
static inline char *print_result(pmg_writer *write, const struct pmg_result *result, bool shows_all)
{
	char *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	assert_int_equal(write(out, result, &(struct pmg_report_options){ shows_all }), 0);
	assert_int_equal(fclose(out), 0);
	return text;
}
