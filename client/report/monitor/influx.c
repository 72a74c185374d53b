/* InfluxDB's line protocol, with the names and tags that ClusterCockpit's collectors use. */
#include "client/base/utf8.h"
#include "client/report/monitor/points.h"
#include "client/result/sum.h"

enum {
	DOUBLE,
	SINGLE,
	FIRST_PLAIN
};

static const struct pmg_known_metric known[] = {
	[DOUBLE] = { "DP", "MFLOP/s", 1e-3, "flops_dp", "GFlops/s" },
	[SINGLE] = { "SP", "MFLOP/s", 1e-3, "flops_sp", "GFlops/s" },
	{ "Memory bandwidth", "MBytes/s", 1e-3, "mem_bw", "GB/s" },
	{ "L3 occupancy", "MBytes", 1, "l3_occupancy", "MB", .only_by_job = true },
	{ "IPC", "", 1, "ipc", "" },
	{ "Clock", "MHz", 1, "clock", "MHz" },
	{ "Power", "W", 1, "pwr_pkg", "W" },
	{ "Power DRAM", "W", 1, "pwr_dram", "W" },
	{ "Power core", "W", 1, "pwr_core", "W" },
};
static const struct pmg_known_metric flops_any = { .factor = 1e-3,
						   .name = "flops_any",
						   .detail = "GFlops/s" };

/*
 * The protocol cannot escape a newline, a leading '#' or, in every release alike, a backslash.
 * Those become \xNN, as on a terminal.
 */
static void print_text(FILE *out, const char *text, bool is_measurement)
{
	for (const char *at = text; *at;) {
		uint32_t c;
		size_t length = pmg_utf8_decode(at, &c);

		if (!length || c < ' ' || c == 0x7f || c == '\\' ||
		    (c == '#' && at == text && is_measurement)) {
			fprintf(out, "\\x%02x", (unsigned char)*at++);
			continue;
		}
		if (c == ',' || c == ' ' || (c == '=' && !is_measurement))
			putc_unlocked('\\', out);
		while (length--)
			putc_unlocked(*at++, out);
	}
}

static void print_tag(FILE *out, const char *key, const char *text)
{
	if (!text || !*text)
		return;
	fprintf(out, ",%s=", key);
	print_text(out, text, false);
}

static void begin_line(FILE *out, const struct pmg_interval *interval, const char *measurement,
		       const struct pmg_point *point)
{
	print_text(out, measurement, true);
	print_tag(out, "hostname", interval->host);
	print_tag(out, "type",
		  point->scope == PMG_SCOPE_CPU ? "hwthread" : pmg_point_scope_name(point));
	if (point->scope != PMG_SCOPE_HOST)
		fprintf(out, ",type-id=%u", point->id);
	print_tag(out, "job", point->job);
	print_tag(out, "user", point->user);
	print_tag(out, "cluster", interval->cluster);
	print_tag(out, "group", point->group);
	print_tag(out, "unit", point->unit);
	print_tag(out, "source", interval->is_simulated ? "simulator" : NULL);
}

static void end_line(FILE *out, const struct pmg_interval *interval, double number)
{
	fprintf(out, " value=%.15g %lld%09ld\n", number, (long long)interval->end.tv_sec,
		interval->end.tv_nsec);
}

static void print_point(FILE *out, const struct pmg_interval *interval, struct pmg_point point)
{
	const struct pmg_number *number = &point.number;

	if (pmg_has_number(number)) {
		begin_line(out, interval, point.name, &point);
		end_line(out, interval, number->value);
	}
	point.unit = NULL;
	if (pmg_has_number(number) && *number->note) {
		begin_line(out, interval, "pmugate_note", &point);
		print_tag(out, "metric", point.name);
		print_tag(out, "note", number->note);
		end_line(out, interval, 1);
	}
	if (number->status == PMG_OK)
		return;

	begin_line(out, interval, "pmugate_coverage", &point);
	print_tag(out, "metric", point.name);
	end_line(out, interval, pmg_has_number(number) ? number->coverage : 0);
	begin_line(out, interval, "pmugate_status", &point);
	print_tag(out, "metric", point.name);
	print_tag(out, "status", pmg_status_name(number->status));
	print_tag(out, "reason", number->reason);
	end_line(out, interval, 1);
}

static void print_as(FILE *out, const struct pmg_interval *interval,
		     const struct pmg_known_metric *as, struct pmg_point point)
{
	point.name = as->name;
	point.unit = as->detail;
	point.group = NULL;
	point.number = pmg_number_times(point.number, as->factor);
	print_point(out, interval, point);
}

static void print_known(FILE *out, const struct pmg_interval *interval,
			const struct pmg_known_metric *as, size_t column)
{
	for (size_t i = 0; i < pmg_count_points(interval, column); i++)
		print_as(out, interval, as, pmg_point_at(interval, column, i));
}

static void print_flops(FILE *out, const struct pmg_interval *interval)
{
	size_t dp = pmg_find_metric(interval, &known[DOUBLE]);
	size_t sp = pmg_find_metric(interval, &known[SINGLE]);
	size_t n = pmg_count_points(interval, dp);

	if (pmg_mixes_precisions(interval)) {
		print_known(out, interval, &flops_any, dp == PMG_NO_METRIC ? sp : dp);
		return;
	}
	print_known(out, interval, &known[DOUBLE], dp);
	print_known(out, interval, &known[SINGLE], sp);

	/* By ClusterCockpit's custom a double counts as two singles, so that one peak fits both. */
	for (size_t i = 0; i < n && n == pmg_count_points(interval, sp); i++) {
		struct pmg_point any = pmg_point_at(interval, dp, i);
		struct pmg_sum sum = pmg_sum_of(pmg_number_times(any.number, 2));
		struct pmg_sum singles = pmg_sum_of(pmg_point_at(interval, sp, i).number);

		pmg_sum_add(&sum, &singles, PMG_COMBINE_SUM);
		any.number = pmg_sum_number(&sum, PMG_COMBINE_SUM);
		print_as(out, interval, &flops_any, any);
	}
}

int pmg_monitor_influx(FILE *out, const struct pmg_interval *interval)
{
	if (!interval->numbers)
		print_point(out, interval, pmg_point_of_gap(interval));
	print_flops(out, interval);
	for (size_t i = FIRST_PLAIN; i < PMG_COUNT(known); i++)
		print_known(out, interval, &known[i], pmg_find_metric(interval, &known[i]));
	for (size_t c = 0;
	     (c = pmg_find_other_metric(interval, PMG_TABLE(known), c)) != PMG_NO_METRIC; c++)
		for (size_t i = 0; i < pmg_count_points(interval, c); i++)
			print_point(out, interval, pmg_point_at(interval, c, i));
	print_point(out, interval, pmg_point_of_node("pmugate_up", interval->numbers ? 1 : 0));
	return 0;
}
