/* Events spelled as perf's PMU/TERM,.../ */
#include "client/events/spelling.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "arch/events/events.h"

static const struct pmg_term fields[] = {
	{ "event", PMG_EVENT(0xff, 0) },
	{ "umask", PMG_EVENT(0, 0xff) },
	{ "edge", PMG_EDGE },
	{ "any", PMG_ANY_THREAD },
	{ "inv", PMG_INVERT },
	{ "cmask", PMG_CMASK(0xff) },
	{ "thresh", PMG_CMASK(0xff) },
	{ NULL },
};

/* Whether @pmu is "imc" or "imc_3" for a unit called imc. */
static bool names_unit(const char *pmu, const struct pmg_unit *unit, int *instance)
{
	const char *name = unit->id == PMG_UNIT_CORE ? "cpu" : unit->name;
	char numbered[64];

	if (strcasecmp(pmu, name) == 0)
		return true;
	for (size_t i = 0; i < unit->n_instances; i++) {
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

	for (size_t id = 0; id < PMG_MAX_UNITS; id++) {
		const struct pmg_unit *unit = pmg_model_unit(draft->model, id);

		if (unit && names_unit(bare, unit, &draft->event.instance)) {
			draft->event.unit = unit->id;
			return 0;
		}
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
	uint64_t earlier_terms = draft->event.setting.config;

	int r = pmg_is_raw_code(name) ? pmg_draft_set_raw(draft, name + 1, 16)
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

/* Returns 1 if the term says which event it is, 0 for any other, or an error. */
static int read_term(struct pmg_draft *draft, char *value)
{
	const char *key = strsep(&value, "=");
	const struct pmg_term *field = pmg_term_find(fields, key);

	if (field)
		return pmg_draft_set(draft, field, value ? value : "1", 10) ?: field == &fields[0];
	if (!value)
		return read_event_term(draft, key) ?: 1;
	if (strcasecmp(key, "config") == 0 && !draft->event.setting.config)
		return pmg_draft_set_raw(draft, value, 10) ?: 1;
	if (strcasecmp(key, "name") == 0 && *value) {
		size_t length = strlen(value);
		int quoted = length > 2 && value[0] == '\'' && value[length - 1] == '\'';

		snprintf(draft->name, sizeof(draft->name), "%.*s", (int)length - 2 * quoted,
			 value + quoted);
		return 0;
	}
	return pmg_fail(
		draft->err, -EINVAL,
		"event '%s': cannot use the term '%s'; there are config (first), event, umask, cmask, "
		"thresh, edge, inv, any and name",
		draft->text, key);
}

int pmg_draft_read_perf(struct pmg_draft *draft, char *text)
{
	/* perf's energy events are names alone. */
	if (strncasecmp(text, "power/", strlen("power/")) == 0)
		return pmg_draft_from_name(draft, text);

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
	return *text ? pmg_draft_modify(draft, text + (*text == ':')) : 0;
}
