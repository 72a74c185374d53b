/* A fixed frame, style and script around the job's data. Users' text is only in the data. */
#include "client/report/html/data.h"
#include "client/report/json/json.h"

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

static void put_run(struct pmg_page *page, const struct pmg_result *result)
{
	struct pmg_json *json = &page->json;

	pmg_json_string(json, "release", PMG_VERSION);
	pmg_json_string(json, "id", result->launch.job);
	pmg_json_string(json, "step", result->launch.step);
	pmg_json_string(json, "source", result->source);
	pmg_json_string(json, "arch", result->arch);
	pmg_json_string(json, "brand", result->brand);
	pmg_page_real(page, "seconds", result->run.seconds);
	pmg_json_signed(json, "exit_status", result->exit_status);
	pmg_json_unsigned(json, "cpus", result->job->n_cpus);
	pmg_page_spread(page, "rank_seconds", pmg_spread_of_seconds(result->job));
	pmg_json_command(json, result);
	pmg_json_warning_texts(json, "warnings", result);
}

static void put_hosts(struct pmg_json *json, const struct pmg_result *result)
{
	pmg_json_line(json);
	pmg_json_list(json, "hosts");
	for (size_t i = 0; i < result->n_hosts; i++) {
		pmg_json_object(json, NULL);
		pmg_json_string(json, "name", result->hosts[i].name);
		pmg_json_unsigned(json, "ranks", result->hosts[i].n_ranks);
		pmg_json_end(json);
	}
	pmg_json_end(json);
}

static void put_ranks(struct pmg_page *page, const struct pmg_job *job)
{
	struct pmg_json *json = &page->json;

	pmg_json_line(json);
	pmg_json_list(json, "ranks");
	for (const struct pmg_rank *rank = job->ranks; rank < job->ranks + job->n_ranks; rank++) {
		pmg_json_object(json, NULL);
		pmg_json_signed(json, "number", rank->number);
		pmg_json_unsigned(json, "host", rank->host);
		pmg_json_string(json, "cpus", rank->cpus);
		pmg_page_real(page, "seconds", rank->seconds);
		pmg_json_optional(json, "unmeasured", rank->unmeasured);
		pmg_json_end(json);
	}
	pmg_json_end(json);
	pmg_json_rank_ranges(json, "missing", job->missing, job->n_missing);
}

/* In the metrics' units, which are millions. One that was not @given says what it was made from. */
static void begin_ceiling(struct pmg_page *page, const char *key, double given, enum pmg_peak_id id)
{
	const struct pmg_ceiling *ceiling = &page->ceilings.of[id];

	pmg_json_object(&page->json, key);
	pmg_page_real(page, "value", 1e3 * (given > 0 ? given : ceiling->value));
	pmg_json_string(&page->json, "origin", given > 0 ? "" : ceiling->origin);
	pmg_json_flag(&page->json, "is_measured", given <= 0 && ceiling->is_measured);
}

static void put_ceilings(struct pmg_page *page, const struct pmg_html_options *given)
{
	pmg_json_line(&page->json);
	pmg_json_object(&page->json, "ceilings");
	begin_ceiling(page, "flops", given->gflops, PMG_PEAK_DP);
	if (given->gflops <= 0) {
		begin_ceiling(page, "single", 0, PMG_PEAK_SP);
		pmg_json_end(&page->json);
	}
	pmg_json_end(&page->json);
	begin_ceiling(page, "bandwidth", given->gbytes_per_second, PMG_PEAK_MEMORY);
	pmg_json_end(&page->json);
	pmg_json_end(&page->json);
}

static void put_data(struct pmg_page *page, struct pmg_numbers *numbers,
		     const struct pmg_html_options *options)
{
	const struct pmg_result *result = numbers->result;
	struct pmg_json *json = &page->json;

	pmg_page_number_text(page, &page->remarks, "");
	pmg_json_object(json, NULL);
	put_run(page, result);
	put_hosts(json, result);
	put_ranks(page, result->job);
	put_ceilings(page, options);
	pmg_page_verdict(page, numbers);
	pmg_page_totals(page, numbers);
	pmg_page_maps(page, numbers);
	pmg_page_timelines(page, options->timelines);

	pmg_json_line(json);
	pmg_json_list(json, "texts");
	for (size_t i = 0; i < page->remarks.n; i++)
		pmg_json_string(json, NULL, page->remarks.items[i]);
	pmg_json_end(json);
	pmg_json_end(json);
}

int pmg_report_html(FILE *out, const struct pmg_result *job, const struct pmg_html_options *options)
{
	struct pmg_page page PMG_CLEANUP(pmg_page_clear) = { { out, PMG_JSON_IN_HTML } };
	struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);

	if (pmg_analyse(job, &job->run, &numbers) < 0 ||
	    pmg_summary_ceilings(job, &page.ceilings) < 0)
		return -ENOMEM;
	fprintf(out, "%s<style>\n%s</style>\n</head>\n<body>\n%s", head, pmg_page_style, no_script);
	fputs("<script type=\"application/json\" id=\"data\">", out);
	put_data(&page, &numbers, options);
	fprintf(out, "</script>\n<script>\n%s</script>\n</body>\n</html>\n", pmg_page_script);
	return page.arena.out_of_memory ? -ENOMEM : 0;
}
