/* The lines of a .metrics file. */
#include <locale.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "client/base/array.h"
#include "client/base/lines.h"
#include "client/groups/metrics/catalog.h"

#define BLANKS " \t\f\v"

struct reader {
	struct pmg_metrics *metrics;
	const char *path;
	unsigned line;
	bool is_imported, has_header;
	bool is_skipping; /* a block for other models */
	struct pmg_metric *metric;
	struct pmg_error *err;
};

static char *take_word(char **line)
{
	char *word = *line, *end = word + strcspn(word, BLANKS);

	*line = end + strspn(end, BLANKS);
	*end = '\0';
	return word;
}

static int end_metric(struct reader *reader)
{
	const struct pmg_metric *metric = PMG_TAKE(reader->metric);

	if (!metric || *metric->formula)
		return 0;
	reader->line = metric->line;
	return pmg_fail(reader->err, -EINVAL, "metric %.80s has no FORMULA for %s", metric->name,
			reader->metrics->model->name);
}

static int start_metric(struct reader *reader, const char *name)
{
	struct pmg_metrics *metrics = reader->metrics;

	if (!*name || strchr(name, ',') || strlen(name) > PMG_MAX_EVENT_TEXT)
		return pmg_fail(reader->err, -EINVAL,
				"METRIC needs a name of at most %d bytes, without commas",
				PMG_MAX_EVENT_TEXT);
	if (metrics->n_items == PMG_MAX_METRICS)
		return pmg_fail(reader->err, -EINVAL, "more than %d metrics", PMG_MAX_METRICS);

	reader->metric = PMG_APPEND(metrics->items, metrics->n_items);
	if (!reader->metric)
		return pmg_no_memory(reader->err);
	*reader->metric = (struct pmg_metric){
		.name = name,
		.formula = "",
		.threshold = "",
		.parent = "",
		.groups = "",
		.summary = "",
		.unit = "",
		.factor = 1,
		.is_imported = reader->is_imported,
		.path = reader->path,
		.line = reader->line,
	};
	return 0;
}

static int read_alias(struct reader *reader, char *rest, bool is_for_threshold)
{
	struct pmg_metric *metric = reader->metric;
	const char *alias = take_word(&rest);

	if (!*rest)
		return pmg_fail(reader->err, -EINVAL, "expected an alias and what it stands for");
	if (metric->n_aliases == PMG_MAX_METRIC_ALIASES)
		return pmg_fail(reader->err, -EINVAL, "more than %d aliases in one metric",
				PMG_MAX_METRIC_ALIASES);

	struct pmg_metric_alias *added = PMG_APPEND(metric->aliases, metric->n_aliases);
	if (!added)
		return pmg_no_memory(reader->err);
	*added = (struct pmg_metric_alias){ alias, rest, is_for_threshold };
	return 0;
}

static int read_unit(struct reader *reader, char *rest)
{
	struct pmg_metric *metric = reader->metric;

	metric->factor = 1;
	if (*rest && strchr("0123456789.", *rest)) {
		locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);

		if (!c_locale)
			return pmg_no_memory(reader->err);
		metric->factor = strtod_l(rest, &rest, c_locale);
		freelocale(c_locale);
	}
	if (!isnormal(metric->factor))
		return pmg_fail(reader->err, -EINVAL, "the factor of UNIT must be above 0");
	rest += strspn(rest, BLANKS);
	metric->unit = strcasecmp(rest, "percent") == 0 ? "%" : rest;
	return 0;
}

static int read_dialect(struct reader *reader, const char *rest)
{
	reader->metric->is_intel = strcasecmp(rest, "intel") == 0;
	if (!reader->metric->is_intel && strcasecmp(rest, "perf") != 0)
		return pmg_fail(reader->err, -EINVAL, "DIALECT is perf or intel, not '%.40s'",
				rest);
	return 0;
}

static int read_property(struct reader *reader, const char *keyword, char *rest)
{
	struct pmg_metric *metric = reader->metric;
	const struct {
		const char *keyword, **text;
	} texts[] = {
		{ "FORMULA", &metric->formula }, { "THRESHOLD", &metric->threshold },
		{ "PARENT", &metric->parent },	 { "GROUPS", &metric->groups },
		{ "SHORT", &metric->summary },
	};

	for (size_t i = 0; i < PMG_COUNT(texts); i++) {
		if (strcasecmp(keyword, texts[i].keyword) == 0) {
			*texts[i].text = rest;
			return 0;
		}
	}
	if (strcasecmp(keyword, "ALIAS") == 0)
		return read_alias(reader, rest, false);
	if (strcasecmp(keyword, "THRESHOLD_ALIAS") == 0)
		return read_alias(reader, rest, true);
	if (strcasecmp(keyword, "UNIT") == 0)
		return read_unit(reader, rest);
	if (strcasecmp(keyword, "DIALECT") == 0)
		return read_dialect(reader, rest);
	return pmg_fail(reader->err, -EINVAL, "'%.40s' is no keyword of a metrics file", keyword);
}

static int read_header(struct reader *reader, const char *keyword, const char *version)
{
	if (strcasecmp(keyword, "PMUGATE_METRICS") != 0)
		return pmg_fail(reader->err, -EINVAL, "a metrics file starts with '%s'",
				PMG_METRICS_HEADER);
	if (strcmp(version, "1") != 0)
		return pmg_fail(
			reader->err, -EINVAL,
			"this release reads format 1, not '%.20s'; import the metrics again",
			version);
	reader->has_header = true;
	return 0;
}

static bool names_model(const struct reader *reader, char *models)
{
	while (models)
		if (pmg_model_find(strsep(&models, ",")) == reader->metrics->model)
			return true;
	return false;
}

static int read_line(struct reader *reader, char *line)
{
	line += strspn(line, BLANKS);
	for (size_t length = strlen(line); length && strchr(BLANKS, line[length - 1]); length--)
		line[length - 1] = '\0';
	if (!*line || *line == '#')
		return 0;

	bool is_ours = *line != '@' || names_model(reader, take_word(&line) + 1);
	const char *keyword = take_word(&line);

	if (!reader->has_header)
		return read_header(reader, keyword, line);
	if (strcasecmp(keyword, "METRIC") == 0) {
		reader->is_skipping = !is_ours;
		int r = end_metric(reader);
		return r == 0 && is_ours ? start_metric(reader, line) : r;
	}
	if (!is_ours || reader->is_skipping)
		return 0;
	if (!reader->metric)
		return pmg_fail(reader->err, -EINVAL, "expected METRIC and a name");
	return read_property(reader, keyword, line);
}

int pmg_metrics_read(struct pmg_metrics *metrics, struct pmg_metrics_file *file, bool is_imported,
		     struct pmg_error *err)
{
	struct pmg_error cause;
	struct reader reader = { metrics, file->path, .is_imported = is_imported, .err = &cause };
	char *rest = file->text + pmg_byte_order_mark(file->text, strlen(file->text));
	int r = 0;

	for (char *line; r == 0 && (line = pmg_next_line(&rest));) {
		reader.line++;
		r = read_line(&reader, line);
	}
	if (r == 0 && reader.has_header) {
		r = end_metric(&reader);
	} else if (r == 0) {
		reader.line = 1;
		r = read_header(&reader, "", "");
	}
	return r < 0 ? pmg_fail(err, r, "%s:%u: %s", file->path, reader.line, cause.message) : 0;
}
