/* What the monitor's formats share: finding the metrics that they have names for. */
#pragma once

#include "client/report/monitor/monitor.h"

#define PMG_NO_METRIC SIZE_MAX

/* A metric of the shipped groups, and what a format calls it. */
struct pmg_known_metric {
	const char *metric, *unit; /* in a group file */
	double factor;
	const char *name, *detail; /* the format's name; and its unit or help */
	const char *label;
	bool adds_up; /* over time */
	bool only_by_job;
};

/* A value with its labels. Those that it lacks are NULL or empty. */
struct pmg_point {
	const char *group, *name, *unit, *counter;
	unsigned scope; /* PMG_SCOPE_HOST for the node as a whole */
	uint32_t id;
	const char *job, *user; /* in place of those two */
	struct pmg_number number;
};

/* The column of the first group that has the metric, or PMG_NO_METRIC. */
size_t pmg_find_metric(const struct pmg_interval *interval, const struct pmg_known_metric *known);

/* The first metric from the column @from on that the user's groups have beyond @table. */
size_t pmg_find_other_metric(const struct pmg_interval *interval,
			     const struct pmg_known_metric *table, size_t n, size_t from);

/* A column has a point for each domain, or for each job; PMG_NO_METRIC has none. */
size_t pmg_count_points(const struct pmg_interval *interval, size_t column);
struct pmg_point pmg_point_at(const struct pmg_interval *interval, size_t column, size_t domain);

const char *pmg_point_scope_name(const struct pmg_point *point);

/* For the node as a whole: @value, or why an interval has no numbers. */
struct pmg_point pmg_point_of_node(const char *name, double value);
struct pmg_point pmg_point_of_gap(const struct pmg_interval *interval);

/* Whether the CPU counts both precisions together, so that neither name would be true. */
bool pmg_mixes_precisions(const struct pmg_interval *interval);
