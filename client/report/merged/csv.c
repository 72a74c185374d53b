/* A job as one table. Its first columns are those of a single run's. */
#include <inttypes.h>
#include <math.h>

#include "client/report/merged/write.h"

struct row {
	const char *kind, *host, *region;
	const struct pmg_part *part; /* or NULL for a total */
	int64_t rank;		     /* or -1 */
	double seconds;
	int exit_status;
};

void pmg_put_csv_number(FILE *out, const struct pmg_cell *cell)
{
	if (pmg_cell_has_number(cell) && cell->is_count)
		fprintf(out, ",%" PRIu64, cell->count);
	else
		pmg_csv_put_real(out, cell->value);
}

static bool put_row(FILE *out, const struct pmg_job *job, struct row row,
		    const struct pmg_column *column, const struct pmg_cell *cell)
{
	fputs(row.kind, out);
	bool whole = pmg_csv_put_text(out, column->group) && pmg_csv_put_text(out, column->name) &&
		     pmg_csv_put_text(out, row.part ? row.part->counter : "") &&
		     pmg_csv_put_text(out, row.part ? column->scope : PMG_SCOPE_ALL_NAME);
	fprintf(out, ",%" PRIu32, row.part ? row.part->id : 0);
	pmg_put_csv_number(out, cell);
	whole &= pmg_csv_put_text(out, column->unit);
	fprintf(out, ",%s", pmg_status_name(cell->status));
	pmg_csv_put_real(out, pmg_cell_has_number(cell) ? cell->coverage : NAN);
	whole &= pmg_csv_put_text(out, cell->reason) && pmg_csv_put_text(out, cell->note) &&
		 pmg_csv_put_text(out, job->source) && pmg_csv_put_text(out, row.host);
	pmg_csv_put_real(out, row.seconds);
	fprintf(out, row.rank < 0 ? ",%d," : ",%d,%" PRId64, row.exit_status, row.rank);
	whole &= pmg_csv_put_text(out, row.region);
	fputc('\n', out);
	return whole;
}

static bool put_totals(FILE *out, const struct pmg_job *job, struct row row,
		       const struct pmg_cell *cells)
{
	bool whole = true;

	for (size_t c = 0; c < job->n_columns; c++)
		whole &= put_row(out, job, row, &job->columns[c], &cells[c]);
	return whole;
}

int pmg_job_csv(FILE *out, const struct pmg_job *job)
{
	const struct row all = { "job_total", "", "", NULL, -1, job->seconds, job->exit_status };
	const struct pmg_column nameless = { "", "", "", "", "" };
	struct row row = all;
	bool whole = true;

	fputs("kind,group,name,counter,scope,id,value,unit,status,coverage,reason,note,source,host,"
	      "seconds,exit_status,rank,region\n",
	      out);
	for (const struct pmg_host *host = job->hosts; host < job->hosts + job->n_hosts; host++) {
		row.host = host->name;
		row.seconds = host->seconds;
		for (size_t i = 0; i < host->n_parts; i++) {
			row.part = &host->parts[i];
			row.kind = job->columns[row.part->column].is_metric ? "metric" : "count";
			whole &= put_row(out, job, row, &job->columns[row.part->column],
					 &row.part->cell);
		}
		row.kind = "host_total";
		row.part = NULL;
		whole &= put_totals(out, job, row, host->totals);
	}
	for (const struct pmg_rank *rank = job->ranks; rank < job->ranks + job->n_ranks; rank++)
		whole &= put_totals(out, job,
				    (struct row){ "rank_total", job->hosts[rank->host].name, "",
						  NULL, rank->number, rank->seconds,
						  rank->exit_status },
				    rank->totals);
	whole &= put_totals(out, job, all, job->totals);
	for (size_t i = 0; i < job->n_regions; i++) {
		row = all;
		row.kind = "region_total";
		row.region = job->regions[i].name;
		row.seconds = job->regions[i].seconds.mean;
		whole &= put_totals(out, job, row, job->regions[i].totals);
	}
	row = all;
	row.kind = "warning";
	for (size_t i = 0; i < job->n_warnings; i++)
		whole &= put_row(out, job, row, &nameless,
				 &(struct pmg_cell){ NAN, 0, NAN, "", job->warnings[i] });
	return ferror(out) ? -EIO : whole ? 0 : -ENOMEM;
}
