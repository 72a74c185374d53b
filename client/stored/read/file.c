/* Tells what kind of file it is, and finds the result of a timeline or adds up its samples. */
#include <string.h>
#include <sys/stat.h>

#include "client/stored/read/read.h"
#include "client/stored/stored.h"

#define EXIT_KILLED 137

static bool check_version(struct document *document, const char *key, uint64_t newest)
{
	uint64_t version = pmg_need_whole(document, document->root, key, UINT32_MAX);

	if (version > newest)
		pmg_document_fail(document, "%s has format %ju; a newer pmugate is needed",
				  document->path, (uintmax_t)version);
	return !document->code;
}

/* The object at hand, which is parsed. */
static struct pmg_result *read_result(struct document *document)
{
	if (!check_version(document, "format", PMG_RESULT_FORMAT))
		return NULL;
	if (json_object_get(document->root, "merged"))
		return pmg_read_merged(document);
	if (json_object_get(document->root, "repeats"))
		return pmg_read_repeats(document);
	return pmg_read_run(document);
}

/* Parses the file's first object. */
static bool begin(struct document *document, const char *path)
{
	if (!pmg_document_open(document, path))
		return false;

	enum found found = pmg_document_next(document);
	if (found == FOUND_TORN)
		pmg_document_fail(document,
				  "%s is truncated; was its run killed, or the disk full?", path);
	else if (found != FOUND_OBJECT)
		pmg_document_fail(document, "%s is empty; was its run killed?", path);
	return !document->code && pmg_document_parse(document);
}

/* If the object at hand is the head of a timeline, it is given, for the caller to let go of. */
static json_t *take_head(struct document *document)
{
	if (!json_object_get(document->root, "timeline") ||
	    !check_version(document, "timeline", PMG_TIMELINE_FORMAT))
		return NULL;
	document->has_line_each =
		!memchr(document->text + document->start, '\n', document->end - document->start);
	return json_incref(document->root);
}

/* A timeline without its result */

static void refuse_killed(struct document *document)
{
	pmg_document_fail(document,
			  "%s is a timeline without its result, and its samples are missing or "
			  "damaged (line %zu)",
			  document->path, document->line);
}

/* Adds the sample at hand to @sum, which the first one makes. */
static void add_sample(struct document *document, const json_t *head, struct pmg_result **sum)
{
	struct pmg_section sample PMG_CLEANUP(pmg_section_clear) = { 0 };
	enum pmg_sample_form form = pmg_sample_form_named(pmg_text_of(head, "samples"));

	if (form == PMG_SAMPLE_SOCKETS || form == PMG_SAMPLE_TOTALS)
		pmg_document_fail(
			document,
			"%s is the timeline of a run that was killed, and its samples have "
			"no readings to add up; those of --samples cpus or columns have",
			document->path);
	if (document->code || !pmg_document_parse(document))
		return;
	const json_t *root = document->root;
	if (!*sum)
		*sum = pmg_read_setting(document, head, json_object_get(root, "totals"));
	if (!*sum)
		return;

	struct pmg_result *result = *sum;
	pmg_read_counts(document, result, &sample);
	if (pmg_need_whole(document, root, "sample", INT64_MAX) != result->sample.number++ ||
	    !pmg_section_add(&sample, &result->run, result->schema))
		refuse_killed(document);

	free(result->run.readings);
	result->run.readings = PMG_TAKE(sample.readings);
	result->run.n_readings = sample.n_readings;
	result->run.seconds = pmg_need_seconds(document, root, "end");
	result->hosts->n_passes =
		(unsigned)pmg_need_whole(document, root, "passes", WIRE_MAX_PASSES);
}

static void end_killed(struct document *document, struct pmg_result *result)
{
	struct pmg_host *host = result->hosts;
	int r = pmg_section_check(result, &result->run);

	result->was_killed = true;
	result->exit_status = EXIT_KILLED;
	host->seconds = result->run.seconds;
	for (size_t i = 0; i < result->run.n_readings; i++)
		if (result->run.readings[i].end_ns > host->end_ns)
			host->end_ns = result->run.readings[i].end_ns;
	if (r == -ENOMEM || result->arena.out_of_memory)
		pmg_document_lacks_memory(document);
	else if (r < 0)
		refuse_killed(document);
}

/*
 * Reads on to the result line. With @adds_samples it gives their sum if there is none. A last line
 * that a kill has torn is left out; any other damage would make that sum wrong.
 */
static struct pmg_result *read_timeline(struct document *document, const json_t *head,
					bool adds_samples)
{
	struct pmg_result *sum PMG_CLEANUP(pmg_result_freep) = NULL;
	enum found found;

	while ((found = pmg_document_next(document)) == FOUND_OBJECT || found == FOUND_DAMAGE) {
		if (found == FOUND_OBJECT && pmg_document_is(document, "result"))
			return pmg_document_parse(document) ? read_result(document) : NULL;
		if (adds_samples && found == FOUND_DAMAGE)
			refuse_killed(document);
		else if (adds_samples && pmg_document_is(document, "sample"))
			add_sample(document, head, &sum);
	}
	if (adds_samples && !sum)
		refuse_killed(document);
	if (sum && !document->code)
		end_killed(document, sum);
	return document->code ? NULL : PMG_TAKE(sum);
}

static bool is_regular(FILE *file)
{
	struct stat status;

	return fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode);
}

static struct pmg_result *read_file(struct document *document)
{
	json_auto_t *head = take_head(document);
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = NULL;

	if (!head) {
		result = read_result(document);
		if (pmg_document_next(document) != FOUND_END)
			pmg_document_fail(
				document,
				"%s has more than one result (line %zu); give each a file",
				document->path, document->line);
		return document->code ? NULL : PMG_TAKE(result);
	}

	/* Most timelines have their result, so a file's samples are parsed only if it turns out not
	 * to. */
	if (is_regular(document->file)) {
		result = read_timeline(document, head, false);
		if (result || document->code || !pmg_document_rewind(document))
			return PMG_TAKE(result);
	}
	return read_timeline(document, head, true);
}

int pmg_stored_read(const char *path, struct pmg_result **out, struct pmg_error *err)
{
	struct document document PMG_CLEANUP(pmg_document_close);
	struct pmg_result *result = begin(&document, path) ? read_file(&document) : NULL;

	if (!result) {
		pmg_document_fail(&document, "cannot read %s a second time", path);
		return pmg_fail(err, document.code, "%s", document.why.message);
	}
	*out = result;
	return 0;
}

/* Samples one by one */

static void give_sample(struct document *document, const json_t *head, struct pmg_schema **schema,
			const struct pmg_sample_sink *sink)
{
	const json_t *root = document->root, *totals = json_object_get(root, "totals");

	*schema = *schema ?: pmg_read_names(document, totals);
	if (!*schema)
		return;
	struct pmg_result *sample PMG_CLEANUP(pmg_result_freep) =
		pmg_read_description(document, head, pmg_schema_share(*schema));
	if (!sample)
		return;

	sample->is_sample = true;
	sample->sample.start = pmg_need_seconds(document, root, "start");
	sample->sample.end = pmg_need_seconds(document, root, "end");
	if (sample->sample.end < sample->sample.start)
		pmg_document_reject(document, "end");
	pmg_read_totals(document, totals, sample, &sample->run);
	if (sample->arena.out_of_memory)
		pmg_document_lacks_memory(document);
	if (!document->code)
		sink->take(sink->context, sample);
}

int pmg_stored_samples(const char *path, const struct pmg_sample_sink *sink, struct pmg_error *err)
{
	struct pmg_schema *schema PMG_CLEANUP(pmg_schema_releasep) = NULL;
	struct document document PMG_CLEANUP(pmg_document_close);
	json_auto_t *head = begin(&document, path) ? take_head(&document) : NULL;
	enum found found = FOUND_END;

	if (!head)
		return document.code ? pmg_fail(err, document.code, "%s", document.why.message) : 0;
	while (sink && !document.code && (found = pmg_document_next(&document)) == FOUND_OBJECT)
		if (pmg_document_is(&document, "sample") && pmg_document_parse(&document))
			give_sample(&document, head, &schema, sink);

	if (document.code == -ENOMEM)
		return pmg_no_memory(err);
	if (document.code || found == FOUND_DAMAGE)
		return pmg_fail(
			err, -EINVAL,
			"%s:%zu: this sample is damaged; delete the line to draw the others", path,
			document.line);
	return 1;
}
