/* A job in result format 1. docs/report.md has the keys. */
#include "client/report/json.h"

#include <inttypes.h>

#include "client/report/merged/write.h"

void pmg_put_cell_keys(FILE *out, const struct pmg_cell *cell)
{
	if (pmg_cell_has_number(cell) && cell->is_count)
		fprintf(out, "\"value\": %" PRIu64, cell->count);
	else
		pmg_json_put_real(out, "\"value\": ", cell->value);
	fprintf(out, ", \"status\": \"%s\"", pmg_status_name(cell->status));
	if (cell->status == PMG_SCALED)
		pmg_json_put_real(out, ", \"coverage\": ", cell->coverage);
	if (*cell->reason)
		pmg_json_put_text(out, ", \"reason\": ", cell->reason);
	if (*cell->note)
		pmg_json_put_text(out, ", \"note\": ", cell->note);
}

void pmg_put_column_keys(FILE *out, const struct pmg_column *column)
{
	pmg_json_put_text(out, "\"group\": ", column->group);
	pmg_json_put_text(out, column->is_metric ? ", \"name\": " : ", \"event\": ", column->name);
	if (column->is_metric || *column->unit)
		pmg_json_put_text(out, ", \"unit\": ", column->unit);
}

static void put_marks(FILE *out, const struct pmg_cell *cell)
{
	fprintf(out, ", \"above_threshold\": %s, \"bottleneck\": %s",
		cell->is_above ? "true" : "false", cell->is_bottleneck ? "true" : "false");
}

static void put_rank_number(FILE *out, const char *before, const struct pmg_rank *rank)
{
	fputs(before, out);
	fprintf(out, rank->number < 0 ? "null" : "%" PRId64, rank->number);
}

static void put_spread(FILE *out, const struct pmg_job *job, const struct pmg_spread *spread)
{
	if (!spread->n)
		return;
	fprintf(out, ", \"over_ranks\": {\"ranks\": %zu", spread->n);
	pmg_json_put_real(out, ", \"min\": ", spread->min);
	pmg_json_put_real(out, ", \"mean\": ", spread->mean);
	pmg_json_put_real(out, ", \"max\": ", spread->max);
	put_rank_number(out, ", \"min_rank\": ", &job->ranks[spread->min_rank]);
	put_rank_number(out, ", \"max_rank\": ", &job->ranks[spread->max_rank]);
	pmg_json_put_real(out, ", \"imbalance\": ", spread->imbalance);
	fprintf(out, ", \"status\": \"%s\"}",
		pmg_status_name(spread->is_estimate ? PMG_SCALED : PMG_OK));
}

static void put_totals(FILE *out, const struct pmg_job *job, const struct pmg_cell *cells,
		       bool are_metrics)
{
	const char *comma = "";

	fputs(are_metrics ? ",\n \"metrics\": [" : "\"counts\": [", out);
	for (size_t c = 0; c < job->n_columns; c++) {
		const struct pmg_column *column = &job->columns[c];
		if (column->is_metric != are_metrics)
			continue;
		fprintf(out, "%s\n  {", comma);
		comma = ",";
		pmg_put_column_keys(out, column);
		fputs(are_metrics ? "" : ", \"counter\": \"\"", out);
		fputs(", \"scope\": \"all\", \"id\": 0, ", out);
		pmg_put_cell_keys(out, &cells[c]);
		pmg_json_put_text(out, ", \"over\": ", column->scope);
		if (column->level) {
			fprintf(out, ", \"level\": %u, \"parent\": ", column->level);
			if (*column->parent)
				pmg_json_put_text(out, "", column->parent);
			else
				fputs("null", out);
			put_marks(out, &cells[c]);
		}
		if (cells == job->totals)
			put_spread(out, job, &job->spreads[c]);
		fputc('}', out);
	}
	fputc(']', out);
}

static void put_parts(FILE *out, const struct pmg_job *job, bool are_metrics)
{
	const char *comma = "";
	size_t first = 0;

	while (are_metrics && first < job->n_columns && !job->columns[first].is_metric)
		first++;
	fprintf(out, ",\n \"%s\": [", are_metrics ? "metrics" : "counts");
	for (const struct pmg_host *host = job->hosts; host < job->hosts + job->n_hosts; host++) {
		for (size_t i = 0; i < host->n_parts; i++) {
			const struct pmg_part *part = &host->parts[i];
			const struct pmg_column *column = &job->columns[part->column];
			if (column->is_metric != are_metrics)
				continue;
			fprintf(out, "%s\n  {", comma);
			comma = ",";
			pmg_put_column_keys(out, column);
			pmg_json_put_text(out, ", \"host\": ", host->name);
			if (!are_metrics) {
				pmg_json_put_text(out, ", \"counter\": ", part->counter);
				fprintf(out, ", \"instance\": %" PRIu32, part->instance);
			}
			pmg_json_put_text(out, ", \"scope\": ", column->scope);
			fprintf(out, ", \"id\": %" PRIu32 ", \"index\": %zu, ", part->id,
				part->column - first);
			pmg_put_cell_keys(out, &part->cell);
			fputc('}', out);
		}
	}
	fputc(']', out);
}

/* There may be a million of these, so one with nothing to remark is a bare number. */
static void put_values(FILE *out, const struct pmg_job *job, const struct pmg_cell *cells)
{
	fputs(", \"values\": [", out);
	for (const struct pmg_cell *cell = cells; cell < cells + job->n_columns; cell++) {
		fputs(cell == cells ? "" : ", ", out);
		if (cell->status != PMG_OK || *cell->note || cell->is_above ||
		    cell->is_bottleneck) {
			fputc('{', out);
			pmg_put_cell_keys(out, cell);
			if (job->columns[cell - cells].level)
				put_marks(out, cell);
			fputc('}', out);
		} else if (cell->is_count) {
			fprintf(out, "%" PRIu64, cell->count);
		} else {
			pmg_json_put_real(out, "", cell->value);
		}
	}
	fputs("]}", out);
}

static void put_hosts_and_ranks(FILE *out, const struct pmg_job *job)
{
	fputs(",\n \"hosts\": [", out);
	for (size_t i = 0; i < job->n_hosts; i++) {
		pmg_json_put_text(out,
				  i ? ",\n  {\"host\": " : "\n  {\"host\": ", job->hosts[i].name);
		fprintf(out, ", \"ranks\": %zu", job->hosts[i].n_ranks);
		pmg_json_put_real(out, ", \"seconds\": ", job->hosts[i].seconds);
		put_values(out, job, job->hosts[i].totals);
	}
	fputs("],\n \"ranks\": [", out);
	for (const struct pmg_rank *rank = job->ranks; rank < job->ranks + job->n_ranks; rank++) {
		put_rank_number(out,
				rank == job->ranks ? "\n  {\"rank\": " : ",\n  {\"rank\": ", rank);
		pmg_json_put_text(out, ", \"host\": ", job->hosts[rank->host].name);
		fprintf(out, ", \"host_index\": %zu, \"exit_status\": %d", rank->host,
			rank->exit_status);
		pmg_json_put_text(out, ", \"file\": ", rank->file);
		pmg_json_put_text(out, ", \"cpus\": ", rank->cpus);
		pmg_json_put_real(out, ", \"seconds\": ", rank->seconds);
		if (*rank->unmeasured)
			pmg_json_put_text(out, ", \"unmeasured\": ", rank->unmeasured);
		put_values(out, job, rank->totals);
	}
	fputc(']', out);
}

static void put_region(FILE *out, const struct pmg_job *job, const struct pmg_job_region *region)
{
	pmg_json_put_text(out, "\n {\"name\": ", region->name);
	fprintf(out,
		", \"pass\": %u, \"threads\": %zu, \"calls\": %" PRIu64 ", \"migrated\": %" PRIu64
		", \"preempted\": ",
		region->pass, region->n_threads, region->calls, region->migrated);
	fprintf(out, region->preempted_is_unknown && !region->preempted ? "null" : "%" PRIu64,
		region->preempted);
	fputs(region->preempted_is_unknown ? ", \"preempted_at_least\": true" : "", out);
	pmg_json_put_real(out, ", \"seconds\": ", region->seconds.mean);
	put_spread(out, job, &region->seconds);
	fputs(",\n ", out);
	put_totals(out, job, region->totals, false);
	put_totals(out, job, region->totals, true);
	fputs(",\n \"visits\": [", out);
	for (size_t i = 0; i < region->n_visits; i++) {
		const struct pmg_visit *visit = &region->visits[i];
		put_rank_number(
			out, i ? ",\n  {\"rank\": " : "\n  {\"rank\": ", &job->ranks[visit->rank]);
		fprintf(out, ", \"rank_index\": %zu, \"calls\": %" PRIu64, visit->rank,
			visit->calls);
		pmg_json_put_real(out, ", \"seconds\": ", visit->seconds);
		fputc('}', out);
	}
	fputs("]}", out);
}

static void put_ranges(FILE *out, const char *key, const struct pmg_ranks *ranges, size_t n)
{
	fprintf(out, ", \"%s\": [", key);
	for (size_t i = 0; i < n; i++)
		fprintf(out, "%s[%" PRId64 ", %" PRId64 "]", i ? ", " : "", ranges[i].first,
			ranges[i].last);
	fputc(']', out);
}

static void put_job(FILE *out, const struct pmg_job *job)
{
	fprintf(out, "{\"format\": %d", PMG_RESULT_FORMAT);
	pmg_json_put_text(out, ", \"source\": ", job->source);
	pmg_json_put_real(out, ", \"seconds\": ", job->seconds);
	fprintf(out, ", \"exit_status\": %d, \"command\": [", job->exit_status);
	for (size_t i = 0; job->command[i]; i++)
		pmg_json_put_text(out, i ? ", " : "", job->command[i]);
	pmg_json_put_text(
		out, "],\n \"machine\": {\"host\": ", job->n_hosts == 1 ? job->hosts->name : "");
	pmg_json_put_text(out, ", \"arch\": ", job->arch);
	pmg_json_put_text(out, ", \"brand\": ", job->brand);
	fprintf(out, "}, \"base_hz\": %" PRIu64, job->base_hz);
	pmg_json_put_text(out, ",\n \"job\": {\"id\": ", job->id);
	pmg_json_put_text(out, ", \"step\": ", job->step);
	if (job->size)
		fprintf(out, ", \"ranks\": %" PRId64, job->size);
	fprintf(out,
		"},\n \"merged\": {\"files\": %zu, \"cpus\": %zu, \"cores\": %zu, \"sockets\": %zu",
		job->n_ranks, job->n_cpus, job->n_cores, job->n_sockets);
	put_ranges(out, "missing", job->missing, job->n_missing);
	put_ranges(out, "duplicates", job->duplicates, job->n_duplicates);
	put_spread(out, job, &job->rank_seconds);
	fputs(", \"warnings\": [", out);
	for (size_t i = 0; i < job->n_warnings; i++)
		pmg_json_put_text(out, i ? ",\n  " : "\n  ", job->warnings[i]);
	fputs("]}", out);
}

int pmg_job_json(FILE *out, const struct pmg_job *job)
{
	put_job(out, job);
	put_parts(out, job, false);
	put_parts(out, job, true);
	fputs(",\n \"totals\": {", out);
	put_totals(out, job, job->totals, false);
	put_totals(out, job, job->totals, true);
	fputc('}', out);
	put_hosts_and_ranks(out, job);
	fputs(",\n \"regions\": [], \"region_totals\": [", out);
	for (size_t i = 0; i < job->n_regions; i++) {
		fputs(i ? "," : "", out);
		put_region(out, job, &job->regions[i]);
	}
	fputs("]}\n", out);
	return ferror(out) ? -EIO : 0;
}
