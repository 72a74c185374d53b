/*
 * Result format 1. It is written one value at a time, each on its own line: that suits grep and
 * diff, and needs no tree of a large node's values.
 */
#include "client/report/json.h"

#include <inttypes.h>
#include <math.h>

#include "client/analysis/topdown.h"
#include "client/base/utf8.h"
#include "client/regions/regions.h"
#include "client/report/basis.h"
#include "client/report/report.h"

struct writer {
	FILE *out;
	const struct pmg_result *result; /* that the values are of */
	bool with_basis;
	bool failed;
};

json_t *pmg_json_text(const char *text)
{
	char *valid PMG_AUTO_FREE = pmg_utf8_repair(text);

	return valid ? json_string(valid) : NULL;
}

void pmg_json_append(json_t **list, json_t *item)
{
	if (json_array_append_new(*list, item) < 0) {
		json_decref(*list);
		*list = NULL;
	}
}

int pmg_json_print(FILE *out, json_t *document)
{
	int r = document ? json_dumpf(document, out, JSON_INDENT(1)) : -1;

	json_decref(document);
	fputc('\n', out);
	return ferror(out) ? -EIO : r < 0 ? -ENOMEM : 0;
}

/* Writes @json and lets go of it. An object comes without its braces. */
static void put(struct writer *w, json_t *json)
{
	w->failed |= !json || json_dumpf(json, w->out, JSON_EMBED | JSON_ENCODE_ANY) < 0;
	json_decref(json);
}

static json_t *real_or_null(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

/* Regions make millions of values, and nearly all of their strings need no escape. */
static void put_text(struct writer *w, const char *before, const char *text)
{
	const char *c = text;

	while (*c >= ' ' && *c <= '~' && *c != '"' && *c != '\\')
		c++;
	fputs(before, w->out);
	if (*c) {
		put(w, pmg_json_text(text));
	} else {
		fputc('"', w->out);
		fputs(text, w->out);
		fputc('"', w->out);
	}
}

void pmg_json_put_text(FILE *out, const char *before, const char *text)
{
	struct writer w = { .out = out };

	put_text(&w, before, text);
}

void pmg_json_put_real(FILE *out, const char *before, double value)
{
	struct writer w = { .out = out };

	fputs(before, out);
	put(&w, real_or_null(value));
}

static void put_mark(struct writer *w, const struct pmg_mark *mark)
{
	if (!mark)
		return;
	fprintf(w->out, ", \"level\": %u", mark->node->level);
	if (mark->node->parent)
		put_text(w, ", \"parent\": ", mark->node->parent->metric->name);
	else
		fputs(", \"parent\": null", w->out);
	fprintf(w->out, ", \"above_threshold\": %s, \"bottleneck\": %s",
		mark->is_above ? "true" : "false", mark->is_bottleneck ? "true" : "false");
}

static void put_value(struct writer *w, const struct pmg_value *value, bool is_metric)
{
	put_text(w, "{\"group\": ", value->group);
	put_text(w, is_metric ? ", \"name\": " : ", \"event\": ", value->name);
	if (!is_metric)
		put_text(w, ", \"counter\": ", value->counter);
	if (is_metric || *value->unit)
		put_text(w, ", \"unit\": ", value->unit);
	put_text(w, ", \"scope\": ", value->scope);
	fprintf(w->out, ", \"id\": %" PRIu32 ", \"value\": ", value->id);

	if (!pmg_value_has_number(value))
		put(w, json_null());
	else if (value->is_count) /* jansson's integers are signed, and a count has all 64 bits */
		fprintf(w->out, "%" PRIu64, value->count);
	else
		put(w, real_or_null(value->value));

	put_text(w, ", \"status\": ", pmg_status_name(value->status));
	if (value->status == PMG_SCALED) {
		fputs(", \"coverage\": ", w->out);
		put(w, real_or_null(value->coverage));
	}
	if (*value->reason)
		put_text(w, ", \"reason\": ", value->reason);
	if (*value->note)
		put_text(w, ", \"note\": ", value->note);
	put_mark(w, pmg_topdown_mark_of(w->result, value));
	if (w->with_basis)
		pmg_basis_of_value(w->out, w->result, value);
	fputc('}', w->out);
}

static void put_list(struct writer *w, const char *key, const struct pmg_result *result,
		     const struct pmg_value *(*get)(const struct pmg_result *, size_t),
		     bool is_metric)
{
	const struct pmg_value *value;

	fprintf(w->out, "\"%s\": [", key);
	for (size_t i = 0; (value = get(result, i)); i++) {
		fputs(i ? ",\n  " : "\n  ", w->out);
		put_value(w, value, is_metric);
	}
	fputc(']', w->out);
}

static void put_description(struct writer *w, const struct pmg_report *report)
{
	const struct pmg_result *result = report->result;
	json_t *command = json_array();

	for (char *const *word = report->command; *word; word++)
		w->failed |= json_array_append_new(command, pmg_json_text(*word)) < 0;

	put(w, json_pack("{so so}", "source", pmg_json_text(result->source), "command", command));
	fputs(",\n ", w->out);
	put(w, json_pack("{s{so so so sI sI}}", "machine", "host", pmg_json_text(result->host),
			 "arch", pmg_json_text(result->arch), "brand", pmg_json_text(result->brand),
			 "sockets", (json_int_t)result->machine_sockets, "cpus",
			 (json_int_t)result->machine_cpus));
}

static void put_run(struct writer *w, const struct pmg_report *report)
{
	const struct pmg_result *result = report->result;

	put(w, json_pack("{si so si si si}", "format", PMG_RESULT_FORMAT, "seconds",
			 real_or_null(result->seconds), "exit_status", report->exit_status,
			 "passes", result->n_passes, "runs", result->n_runs ?: 1));
	fputs(", ", w->out);
	put_description(w, report);
}

static void put_values(struct writer *w, const char *key, struct pmg_values values, bool is_metric)
{
	fprintf(w->out, ",\n  \"%s\": [", key);
	for (size_t i = 0; i < values.n; i++) {
		fputs(i ? ",\n   " : "\n   ", w->out);
		put_value(w, values.items[i], is_metric);
	}
	fputc(']', w->out);
}

static void put_pairs(struct writer *w, const uint64_t *pairs, double seconds, unsigned pass)
{
	fprintf(w->out, ", \"calls\": %" PRIu64 ", \"migrated\": %" PRIu64 ", \"preempted\": ",
		pairs[PMG_PAIRS_CALLS], pairs[PMG_PAIRS_MIGRATED]);
	if (pmg_preempted_is_unknown(pairs))
		fputs("null", w->out);
	else
		fprintf(w->out, "%" PRIu64, pairs[PMG_PAIRS_PREEMPTED]);
	fprintf(w->out, ", \"pass\": %u, \"seconds\": ", pass);
	put(w, real_or_null(seconds));
}

static void put_entries(struct writer *w, const struct pmg_region_view *view)
{
	for (size_t i = 0; i < view->sum.n_entries; i++) {
		const struct pmg_entry *entry = &view->entries[i];
		const struct pmg_tally *tally = entry->tally;

		fputs(i ? ",\n {\"name\": " : "\n {\"name\": ", w->out);
		put(w, pmg_json_text(view->sum.name));
		fprintf(w->out, ", \"thread\": %u, \"cpu\": ", tally->thread);
		fprintf(w->out, view->any_cpu ? "null" : "%u", tally->domain);
		fprintf(w->out, ", \"pid\": %u", tally->pid);
		put_pairs(w, tally->pairs, entry->seconds, tally->pass);
		put_values(w, "counts", entry->counts, false);
		put_values(w, "metrics", entry->metrics, true);
		fputc('}', w->out);
	}
}

static void put_sum(struct writer *w, const struct pmg_region_view *view)
{
	const struct pmg_region_sum *sum = &view->sum;

	fputs("\n {\"name\": ", w->out);
	put(w, pmg_json_text(sum->name));
	fprintf(w->out, ", \"threads\": %zu, \"unmeasured\": %" PRIu64, sum->n_threads,
		sum->unmeasured);
	put_pairs(w, sum->pairs, sum->seconds, sum->pass);
	fputs(",\n  ", w->out);
	put_list(w, "counts", view->result, pmg_result_count_total, false);
	fputs(",\n  ", w->out);
	put_list(w, "metrics", view->result, pmg_result_metric_total, true);
	fputc('}', w->out);
}

static void put_regions(struct writer *w, const char *key, const struct pmg_regions *regions,
			void (*put_region)(struct writer *, const struct pmg_region_view *))
{
	fprintf(w->out, ",\n \"%s\": [", key);
	for (size_t i = 0; regions && i < regions->harvest.n_regions && !w->failed; i++) {
		struct pmg_region_view view;

		fputs(i ? "," : "", w->out);
		if (pmg_region_evaluate(regions, i, &view) == 0) {
			w->result = view.result;
			put_region(w, &view);
		} else {
			w->failed = true;
		}
		pmg_region_view_clear(&view);
	}
	fputc(']', w->out);
}

static void put_markers(struct writer *w, const struct pmg_regions *regions)
{
	fputs(",\n \"markers\": {", w->out);
	put(w, json_pack("{ss ss si}", "path", pmg_path_name(regions->route.path), "text",
			 regions->route.text, "passes", (int)regions->layout.image->n_passes));
	fputs(", \"warnings\": [", w->out);
	for (size_t i = 0; i < regions->n_warnings; i++) {
		const struct pmg_warning *warning = &regions->warnings[i];

		fputs(i ? ",\n  {" : "\n  {", w->out);
		put(w, json_pack("{ss sI so}", "kind", warning->kind, "count",
				 (json_int_t)warning->count, "text", pmg_json_text(warning->text)));
		fputc('}', w->out);
	}
	fputs("]}", w->out);
}

static int outcome(const struct writer *w)
{
	return ferror(w->out) ? -EIO : w->failed ? -ENOMEM : 0;
}

int pmg_json_put_description(FILE *out, const struct pmg_report *report)
{
	struct writer w = { .out = out, .result = report->result };

	put_description(&w, report);
	w.failed |= pmg_basis_of_run(out, report) < 0;
	return outcome(&w);
}

int pmg_json_put_values(FILE *out, const struct pmg_report *report)
{
	struct writer w = { .out = out, .result = report->result, .with_basis = report->lease };

	put_list(&w, "counts", report->result, pmg_result_count, false);
	fputs(",\n ", out);
	put_list(&w, "metrics", report->result, pmg_result_metric, true);
	fputs(",\n \"totals\": {", out);
	put_list(&w, "counts", report->result, pmg_result_count_total, false);
	fputs(",\n ", out);
	put_list(&w, "metrics", report->result, pmg_result_metric_total, true);
	fputc('}', out);
	return outcome(&w);
}

int pmg_json_put_result(FILE *out, const struct pmg_report *report)
{
	struct writer w = { .out = out, .result = report->result, .with_basis = report->lease };

	put_run(&w, report);
	w.failed |= pmg_basis_of_run(out, report) < 0;
	fputs(",\n ", out);
	w.failed |= pmg_json_put_values(out, report) < 0;
	put_regions(&w, "regions", report->regions, put_entries);
	if (report->regions) {
		put_regions(&w, "region_totals", report->regions, put_sum);
		put_markers(&w, report->regions);
	}
	return outcome(&w);
}

int pmg_report_json(FILE *out, const struct pmg_report *report)
{
	fputc('{', out);
	int r = pmg_json_put_result(out, report);
	fputs("}\n", out);
	return ferror(out) ? -EIO : r;
}
