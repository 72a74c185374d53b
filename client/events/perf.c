/* Events spelled as perf's PMU/TERM,.../ */
#include "client/events/spelling.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "arch/extra.h"
#include "client/events/vendor/catalog.h"

/* Whether @pmu is "imc", "imc_*" or "imc_3" for a unit called imc. */
static bool names_unit(const char *pmu, const char *name, size_t n_instances, int *instance)
{
	char numbered[64];
	size_t length = strlen(name);

	if (strncasecmp(pmu, name, length) == 0 && pmg_is_among(pmu + length, ",*,_*"))
		return true;
	for (size_t i = 0; i < n_instances; i++) {
		snprintf(numbered, sizeof(numbered), "%s_%zu", name, i);
		if (strcasecmp(pmu, numbered) == 0) {
			*instance = i;
			return true;
		}
	}
	return false;
}

static int read_pmu(struct pmg_event_parser *parser, const char *pmu)
{
	const char *bare = pmu + (strncasecmp(pmu, "uncore_", 7) == 0 ? 7 : 0);
	int *instance = &parser->event.instance;

	for (size_t id = 0; id < PMG_MAX_UNITS; id++) {
		const struct pmg_unit *unit = pmg_model_unit(parser->model, id);

		if (!unit)
			continue;

		const char *name = pmg_event_pmu_name(parser->model, unit);
		if (!names_unit(bare, name, unit->n_instances, instance)) {
			if (!names_unit(bare, unit->name, unit->n_instances, instance))
				continue;
			if (!pmg_event_pmu_takes_unit_name(parser->model, unit))
				return pmg_fail(
					parser->err, -ENOENT,
					"event '%s': perf has no PMU '%s'; its name is %s%s",
					parser->text, pmu, name, bare + strlen(unit->name));
		}
		parser->has_unit = true;
		parser->event.unit = unit->id;
		return 0;
	}
	return pmg_fail(
		parser->err, -ENOENT,
		"event '%s': no PMU '%s' on %s; `pmugate events --help` shows the spellings",
		parser->text, pmu, parser->model->title);
}

/* A term may be a whole event, as in cpu/inst_retired.any,cmask=1/. */
static int read_event_term(struct pmg_event_parser *parser, const char *name)
{
	enum pmg_unit_id unit = parser->event.unit;
	bool earlier_terms = !pmg_setting_equal(&parser->given, &(struct pmg_setting){ 0 });

	int r = pmg_is_raw_code(name) ? pmg_parser_set_raw(parser, PMG_AS_OPTION, name + 1)
				      : pmg_parser_from_name(parser, name);
	if (r < 0)
		return r;
	if (parser->event.unit != unit)
		return pmg_fail(parser->err, -EINVAL, "event '%s': %s belongs to another PMU",
				parser->text, name);
	if (earlier_terms)
		return pmg_fail(parser->err, -EINVAL, "event '%s': put %s before the other terms",
				parser->text, name);
	return 0;
}

/* A unit without fields has names alone, and they include the PMU's: msr/aperf/. */
static int read_counter_name(struct pmg_event_parser *parser, const char *name)
{
	const struct pmg_unit *unit = pmg_model_unit(parser->model, parser->event.unit);
	char whole[2 * PMG_MAX_EVENT_TEXT];

	snprintf(whole, sizeof(whole), "%s/%s/", pmg_event_pmu_name(parser->model, unit), name);
	return pmg_parser_from_name(parser, whole);
}

static const struct pmg_event_field *term_called(const struct pmg_event_parser *parser,
						 const char *key)
{
	/* The core has the one name and the uncore the other, and files mix them up. */
	if (strcasecmp(key, "cmask") == 0 || strcasecmp(key, "thresh") == 0)
		return pmg_parser_field(parser, PMG_AS_OPTION, "THRESHOLD");
	return pmg_parser_field(parser, PMG_AS_TERM, key);
}

/*
 * perf's config1 holds a box's two filters, but Intel's metrics give the second one alone in it.
 * That is plain where the event uses no other.
 */
static void move_lone_filter(struct pmg_event_parser *parser)
{
	const struct pmg_unit *unit = pmg_model_unit(parser->model, parser->event.unit);
	struct pmg_setting *setting = &parser->event.setting;
	uint32_t used = pmg_extras_used(unit, setting->config);

	if (!used || setting->extra[1] || parser->given.extra[0] != UINT32_MAX)
		return;
	for_each_counter (extra, used)
		if (unit->extras[extra].source != 1)
			return;
	setting->extra[1] = setting->extra[0];
	setting->extra[0] = 0;
}

/* Returns 1 if the term says which event it is, 0 for any other, or an error. */
static int read_term(struct pmg_event_parser *parser, char *value)
{
	const char *key = strsep(&value, "=");
	const struct pmg_event_field *field = term_called(parser, key),
				     *code = term_called(parser, "event");
	char terms[PMG_FIELD_LIST_SIZE];

	if (field)
		return pmg_parser_set(parser, field, PMG_AS_TERM, key, value) ?: field == code;
	if (pmg_parser_check_word(parser, key) < 0)
		return -EINVAL;
	if (!value && code)
		return read_event_term(parser, key) ?: 1;
	if (!value)
		return read_counter_name(parser, key) ?: 1;
	if (strcasecmp(key, "config") == 0 && code && !parser->event.setting.config)
		return pmg_parser_set_raw(parser, PMG_AS_TERM, value) ?: 1;
	if (strcasecmp(key, "period") ==
	    0) /* for sampling; `perf list` prints it with every event */
		return 0;
	if (strcasecmp(key, "name") == 0 && *value) {
		size_t length = strlen(value);
		int quoted = length > 2 && value[0] == '\'' && value[length - 1] == '\'';

		snprintf(parser->name, sizeof(parser->name), "%.*s", (int)length - 2 * quoted,
			 value + quoted);
		return 0;
	}
	return pmg_fail(
		parser->err, -EINVAL,
		"event '%s': cannot use the term '%s'; this PMU takes an event's name, %s%sand name",
		parser->text, key, code ? "config (first), " : "",
		pmg_parser_list_fields(parser, PMG_AS_TERM, terms));
}

int pmg_parser_read_perf(struct pmg_event_parser *parser, char *text)
{
	const char *pmu = strsep(&text, "/");
	char *terms = strsep(&text, "/");
	bool has_code = false;

	if (!text)
		return pmg_fail(parser->err, -EINVAL, "event '%s' lacks its closing /",
				parser->text);

	int r = read_pmu(parser, pmu);
	while (r >= 0 && terms) {
		char *term = strsep(&terms, ", ");

		r = *term ? read_term(parser, term) : 0;
		if (r > 0 && has_code)
			return pmg_fail(parser->err, -EINVAL,
					"event '%s' has two codes; give each event its own %s/.../",
					parser->text, pmu);
		has_code |= r > 0;
	}
	if (r < 0)
		return r;
	if (!has_code)
		return pmg_fail(parser->err, -EINVAL,
				"event '%s' needs its code, as in cpu/event=0xc4,umask=0x1/",
				parser->text);
	move_lone_filter(parser);
	if (!*text)
		return 0;
	return pmg_parser_modify(parser, *text == ':' ? text + 1 : text);
}
