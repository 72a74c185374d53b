/* InfluxDB's line protocol, with the names and tags that ClusterCockpit's collectors use. */
#include <math.h>
#include <string.h>

#include "client/base/utf8.h"
#include "client/cli/monitor/monitor.h"

enum {
	DOUBLE,
	SINGLE,
	FIRST_PLAIN
};

static const struct known_metric known[] = {
	[DOUBLE] = { "DP", "MFLOP/s", 1e-3, "flops_dp", "GFlops/s" },
	[SINGLE] = { "SP", "MFLOP/s", 1e-3, "flops_sp", "GFlops/s" },
	{ "Memory bandwidth", "MBytes/s", 1e-3, "mem_bw", "GB/s" },
	{ "IPC", "", 1, "ipc", "" },
	{ "Clock", "MHz", 1, "clock", "MHz" },
	{ "Power", "W", 1, "pwr_pkg", "W" },
	{ "Power DRAM", "W", 1, "pwr_dram", "W" },
	{ "Power core", "W", 1, "pwr_core", "W" },
};
static const struct known_metric flops_any = { .factor = 1e-3,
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

static void begin_line(FILE *out, const struct sample *sample, const char *measurement,
		       const struct pmg_value *value)
{
	print_text(out, measurement, true);
	print_tag(out, "hostname", sample->request->host);
	print_tag(out, "type", strcmp(value->scope, "cpu") == 0 ? "hwthread" : value->scope);
	if (strcmp(value->scope, "node") != 0)
		fprintf(out, ",type-id=%u", value->id);
	print_tag(out, "cluster", sample->request->cluster);
	print_tag(out, "group", value->group);
	print_tag(out, "unit", value->unit);
	print_tag(out, "source", sample->simulated ? "simulator" : NULL);
}

static void end_line(FILE *out, const struct sample *sample, double number)
{
	fprintf(out, " value=%.15g %lld%09ld\n", number, (long long)sample->end.tv_sec,
		sample->end.tv_nsec);
}

static void print_value(FILE *out, const struct sample *sample, struct pmg_value value)
{
	if (pmg_value_has_number(&value)) {
		begin_line(out, sample, value.name, &value);
		end_line(out, sample, value.value);
	}
	if (value.status == PMG_OK)
		return;

	value.unit = NULL;
	begin_line(out, sample, "pmugate_coverage", &value);
	print_tag(out, "metric", value.name);
	end_line(out, sample, pmg_value_has_number(&value) ? value.coverage : 0);
	begin_line(out, sample, "pmugate_status", &value);
	print_tag(out, "metric", value.name);
	print_tag(out, "status", pmg_status_name(value.status));
	print_tag(out, "reason", value.reason);
	end_line(out, sample, 1);
}

static void print_known(FILE *out, const struct sample *sample, const struct known_metric *as,
			struct values values)
{
	for (size_t i = 0; i < values.n; i++) {
		struct pmg_value value = values.first[i];

		value.name = as->name;
		value.unit = as->detail;
		value.group = NULL;
		value.value *= as->factor;
		print_value(out, sample, value);
	}
}

static void print_flops(FILE *out, const struct sample *sample)
{
	struct values dp = sample_find(sample, &known[DOUBLE]);
	struct values sp = sample_find(sample, &known[SINGLE]);

	if (sample_mixes_precisions(dp) || sample_mixes_precisions(sp)) {
		print_known(out, sample, &flops_any, sample_mixes_precisions(dp) ? dp : sp);
		return;
	}
	print_known(out, sample, &known[DOUBLE], dp);
	print_known(out, sample, &known[SINGLE], sp);

	/* By ClusterCockpit's custom a double counts as two singles, so that one peak fits both. */
	for (size_t i = 0; i < dp.n && dp.n == sp.n; i++) {
		const struct pmg_value *d = &dp.first[i], *s = &sp.first[i];
		struct pmg_value any = s->status > d->status ? *s : *d;

		any.value = 2 * d->value + s->value;
		any.coverage = fmin(d->coverage, s->coverage);
		print_known(out, sample, &flops_any, (struct values){ &any, 1 });
	}
}

static int print(FILE *out, const struct sample *sample)
{
	struct pmg_value node = { .name = "pmugate_up", .scope = "node" };

	if (!sample->result)
		print_value(out, sample,
			    (struct pmg_value){ .name = "all",
						.scope = "node",
						.status = PMG_UNAVAILABLE,
						.reason = sample->reason });
	print_flops(out, sample);
	for (size_t i = FIRST_PLAIN; i < PMG_COUNT(known); i++)
		print_known(out, sample, &known[i], sample_find(sample, &known[i]));
	for (struct values v = { 0 }; sample_next_other(sample, known, PMG_COUNT(known), &v);)
		for (size_t i = 0; i < v.n; i++)
			print_value(out, sample, v.first[i]);
	node.value = sample->result != NULL;
	print_value(out, sample, node);
	return 0;
}

const struct monitor_format monitor_influx = { .print = print };
