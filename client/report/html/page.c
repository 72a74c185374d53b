/* A fixed frame, style and script around the job's data. Users' text is only in the data. */
#include <inttypes.h>
#include <string.h>

#include "arch/peaks.h"
#include "client/report/html/data.h"
#include "client/report/html/html.h"

#define BYTES_PER_TRANSFER 8

/* Nothing may be loaded or sent, and Trusted Types keep the script from parsing text as HTML. */
static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	"script-src 'unsafe-inline'; style-src 'unsafe-inline'; base-uri 'none'; "
	"form-action 'none'; require-trusted-types-for 'script'\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<title>pmugate report</title>\n";

static const char no_script[] =
	"<noscript>This report needs JavaScript. <code>pmugate report</code> also prints it as "
	"text.</noscript>\n";

static void put_list(struct pmg_page *page, const char *key, const char *const *texts, size_t n)
{
	fprintf(page->out, ",\n\"%s\":[", key);
	for (size_t i = 0; i < n; i++)
		pmg_page_text(page, pmg_page_comma(i), texts[i]);
	fputc(']', page->out);
}

static void put_run(struct pmg_page *page, const struct pmg_job *job)
{
	size_t n_words = 0;

	pmg_page_text(page, "\"release\":", PMG_VERSION);
	pmg_page_text(page, ",\"id\":", job->id);
	pmg_page_text(page, ",\"step\":", job->step);
	pmg_page_text(page, ",\"source\":", job->source);
	pmg_page_text(page, ",\"arch\":", job->arch);
	pmg_page_text(page, ",\"brand\":", job->brand);
	pmg_page_real(page, ",\"seconds\":", job->seconds);
	fprintf(page->out, ",\"exit_status\":%d,\"cpus\":%zu", job->exit_status, job->n_cpus);
	pmg_page_spread(page, ",\"rank_seconds\":", &job->rank_seconds);
	while (job->command[n_words])
		n_words++;
	put_list(page, "command", job->command, n_words);
	put_list(page, "warnings", job->warnings, job->n_warnings);
}

static void put_ranks(struct pmg_page *page, const struct pmg_job *job)
{
	fputs(",\n\"hosts\":[", page->out);
	for (size_t i = 0; i < job->n_hosts; i++) {
		pmg_page_text(page, i ? ",{\"name\":" : "{\"name\":", job->hosts[i].name);
		fprintf(page->out, ",\"ranks\":%zu}", job->hosts[i].n_ranks);
	}
	fputs("],\n\"ranks\":[", page->out);
	for (size_t i = 0; i < job->n_ranks; i++) {
		const struct pmg_rank *rank = &job->ranks[i];

		fprintf(page->out, "%s{\"number\":%" PRId64 ",\"host\":%zu", pmg_page_comma(i),
			rank->number, rank->host);
		pmg_page_text(page, ",\"cpus\":", rank->cpus);
		pmg_page_real(page, ",\"seconds\":", rank->seconds);
		if (*rank->unmeasured)
			pmg_page_text(page, ",\"unmeasured\":", rank->unmeasured);
		fputc('}', page->out);
	}
	fputs("],\n\"missing\":[", page->out);
	for (size_t i = 0; i < job->n_missing; i++)
		fprintf(page->out, "%s[%" PRId64 ",%" PRId64 "]", pmg_page_comma(i),
			job->missing[i].first, job->missing[i].last);
	fputc(']', page->out);
}

static struct pmg_peak peak_of(const char *arch)
{
	for (size_t i = 0; i < PMG_COUNT(pmg_peaks); i++)
		if (strcmp(pmg_peaks[i].arch, arch) == 0)
			return pmg_peaks[i];
	return (struct pmg_peak){ 0 };
}

/* In the metrics' units, which are millions. A nominal one says what it was made from. */
static void put_ceiling(struct pmg_page *page, const char *before, double given, double nominal,
			const char *basis)
{
	fputs(before, page->out);
	pmg_page_real(page, "{\"value\":", given > 0 ? 1e3 * given : nominal);
	pmg_page_text(page, ",\"basis\":", given > 0 ? "" : basis);
	fputc('}', page->out);
}

static void put_ceilings(struct pmg_page *page, const struct pmg_job *job,
			 const struct pmg_ceilings *given)
{
	struct pmg_peak peak = peak_of(job->arch);
	double mhz = (double)job->base_hz / 1e6;
	char basis[128];

	snprintf(basis, sizeof(basis), "%zu core%s × %.3g GHz × %u operations a cycle",
		 job->n_cores, job->n_cores == 1 ? "" : "s", mhz / 1e3, peak.flops);
	put_ceiling(page, ",\n\"ceilings\":{\"flops\":", given->gflops,
		    (double)job->n_cores * mhz * peak.flops, basis);
	snprintf(basis, sizeof(basis), "%zu socket%s × %u channels × %u MT/s × %d bytes",
		 job->n_sockets, job->n_sockets == 1 ? "" : "s", peak.channels, peak.megatransfers,
		 BYTES_PER_TRANSFER);
	put_ceiling(page, ",\"bandwidth\":", given->gbytes_per_second,
		    (double)job->n_sockets * peak.channels * peak.megatransfers *
			    BYTES_PER_TRANSFER,
		    basis);
	fputc('}', page->out);
}

/* They go to memory first, so that a damaged one leaves no half of a page. */
static int read_timelines(struct pmg_page *page, const struct pmg_job *job, char **json,
			  struct pmg_error *err)
{
	size_t size;

	page->out = open_memstream(json, &size);
	if (!page->out)
		return pmg_no_memory(err);

	int r = pmg_page_timelines(page, job, err);
	page->failed |= fclose(page->out) != 0;
	return r == 0 && page->failed ? pmg_no_memory(err) : r;
}

int pmg_job_html(FILE *out, const struct pmg_job *job, const struct pmg_ceilings *ceilings,
		 struct pmg_error *err)
{
	json_auto_t *texts = json_object();
	char *timelines PMG_AUTO_FREE = NULL;
	struct pmg_page page = { .texts = texts };

	int r = read_timelines(&page, job, &timelines, err);
	if (r < 0)
		return r;

	page.out = out;
	fprintf(out, "%s<style>\n%s</style>\n</head>\n<body>\n%s", head, pmg_page_style, no_script);
	fputs("<script type=\"application/json\" id=\"data\">{", out);
	put_run(&page, job);
	put_ranks(&page, job);
	put_ceilings(&page, job, ceilings);
	pmg_page_totals(&page, job, job->totals);
	pmg_page_maps(&page, job);
	fputs(timelines, out);
	pmg_page_texts(&page, ",\n\"texts\":");
	fprintf(out, "}</script>\n<script>\n%s</script>\n</body>\n</html>\n", pmg_page_script);
	if (ferror(out))
		return pmg_fail(err, -EIO, "the page could not be written whole");
	return page.failed ? pmg_no_memory(err) : 0;
}
