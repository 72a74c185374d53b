/* Events spelled as perf's PMU/TERM,.../ */
#include "client/events/spelling.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "arch/extra.h"

/* Whether @pmu is "imc" or "imc_3" for a unit called imc. */
static bool names_unit(const char *pmu, const char *name, size_t n_instances, int *instance)
{
	char numbered[64];

	if (strcasecmp(pmu, name) == 0)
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

static int read_pmu(struct pmg_draft *draft, const char *pmu)
{
	const char *bare = pmu + (strncasecmp(pmu, "uncore_", 7) == 0 ? 7 : 0);
	int *instance = &draft->event.instance;

	for (size_t id = 0; id < PMG_MAX_UNITS; id++) {
		const struct pmg_unit *unit = pmg_model_unit(draft->model, id);

		if (!unit)
			continue;

		const char *name = pmg_event_pmu_name(draft->model, unit);
		if (!names_unit(bare, name, unit->n_instances, instance)) {
			if (!names_unit(bare, unit->name, unit->n_instances, instance))
				continue;
			if (!pmg_event_pmu_takes_unit_name(draft->model, unit))
				return pmg_fail(
					draft->err, -ENOENT,
					"event '%s': perf has no PMU '%s'; its name is %s%s",
					draft->text, pmu, name, bare + strlen(unit->name));
		}
		draft->has_unit = true;
		draft->event.unit = unit->id;
		return 0;
	}
	return pmg_fail(
		draft->err, -ENOENT,
		"event '%s': no PMU '%s' on %s; `pmugate events --help` shows the spellings",
		draft->text, pmu, draft->model->title);
}

/* A term may be a whole event, as in cpu/inst_retired.any,cmask=1/. */
static int read_event_term(struct pmg_draft *draft, const char *name)
{
	enum pmg_unit_id unit = draft->event.unit;
	bool earlier_terms = !pmg_setting_equal(&draft->given, &(struct pmg_setting){ 0 });

	int r = pmg_is_raw_code(name) ? pmg_draft_set_raw(draft, PMG_AS_OPTION, name + 1)
				      : pmg_draft_from_name(draft, name);
	if (r < 0)
		return r;
	if (draft->event.unit != unit)
		return pmg_fail(draft->err, -EINVAL, "event '%s': %s belongs to another PMU",
				draft->text, name);
	if (earlier_terms)
		return pmg_fail(draft->err, -EINVAL, "event '%s': put %s before the other terms",
				draft->text, name);
	return 0;
}

/* A unit without fields has names alone, and they include the PMU's: msr/aperf/. */
static int read_counter_name(struct pmg_draft *draft, const char *name)
{
	const struct pmg_unit *unit = pmg_model_unit(draft->model, draft->event.unit);
	char whole[2 * PMG_MAX_EVENT_TEXT];

	snprintf(whole, sizeof(whole), "%s/%s/", pmg_event_pmu_name(draft->model, unit), name);
	return pmg_draft_from_name(draft, whole);
}

static const struct pmg_event_field *term_called(const struct pmg_draft *draft, const char *key)
{
	/* The core has the one name and the uncore the other, and files mix them up. */
	if (strcasecmp(key, "cmask") == 0 || strcasecmp(key, "thresh") == 0)
		return pmg_draft_field(draft, PMG_AS_OPTION, "THRESHOLD");
	return pmg_draft_field(draft, PMG_AS_TERM, key);
}

/*
 * perf's config1 holds a box's two filters, but Intel's metrics give the second one alone in it.
 * That is plain where the event uses no other.
 */
static void move_lone_filter(struct pmg_draft *draft)
{
	const struct pmg_unit *unit = pmg_model_unit(draft->model, draft->event.unit);
	struct pmg_setting *setting = &draft->event.setting;
	uint32_t used = pmg_extras_used(unit, setting->config);

	if (!used || setting->extra[1] || draft->given.extra[0] != UINT32_MAX)
		return;
	for_each_counter (extra, used)
		if (unit->extras[extra].source != 1)
			return;
	setting->extra[1] = setting->extra[0];
	setting->extra[0] = 0;
}

/* Returns 1 if the term says which event it is, 0 for any other, or an error. */
static int read_term(struct pmg_draft *draft, char *value)
{
	const char *key = strsep(&value, "=");
	const struct pmg_event_field *field = term_called(draft, key),
				     *code = term_called(draft, "event");
	char terms[PMG_FIELD_LIST_SIZE];

	if (field)
		return pmg_draft_set(draft, field, PMG_AS_TERM, key, value) ?: field == code;
	if (pmg_draft_check_word(draft, key) < 0)
		return -EINVAL;
	if (!value)
		return (code ? read_event_term(draft, key) : read_counter_name(draft, key)) ?: 1;
	if (strcasecmp(key, "config") == 0 && code && !draft->event.setting.config)
		return pmg_draft_set_raw(draft, PMG_AS_TERM, value) ?: 1;
	if (strcasecmp(key, "period") ==
	    0) /* for sampling; `perf list` prints it with every event */
		return 0;
	if (strcasecmp(key, "name") == 0 && *value) {
		size_t length = strlen(value);
		int quoted = length > 2 && value[0] == '\'' && value[length - 1] == '\'';

		snprintf(draft->name, sizeof(draft->name), "%.*s", (int)length - 2 * quoted,
			 value + quoted);
		return 0;
	}
	return pmg_fail(
		draft->err, -EINVAL,
		"event '%s': cannot use the term '%s'; this PMU takes an event's name, %s%sand name",
		draft->text, key, code ? "config (first), " : "",
		pmg_draft_list_fields(draft, PMG_AS_TERM, terms));
}

int pmg_draft_read_perf(struct pmg_draft *draft, char *text)
{
	const char *pmu = strsep(&text, "/");
	char *terms = strsep(&text, "/");
	bool has_code = false;

	if (!text)
		return pmg_fail(draft->err, -EINVAL, "event '%s' lacks its closing /", draft->text);

	int r = read_pmu(draft, pmu);
	while (r >= 0 && terms) {
		char *term = strsep(&terms, ", ");

		r = *term ? read_term(draft, term) : 0;
		if (r > 0 && has_code)
			return pmg_fail(draft->err, -EINVAL,
					"event '%s' has two codes; give each event its own %s/.../",
					draft->text, pmu);
		has_code |= r > 0;
	}
	if (r < 0)
		return r;
	if (!has_code)
		return pmg_fail(draft->err, -EINVAL,
				"event '%s' needs its code, as in cpu/event=0xc4,umask=0x1/",
				draft->text);
	move_lone_filter(draft);
	return *text ? pmg_draft_modify(draft, text + (*text == ':')) : 0;
}
