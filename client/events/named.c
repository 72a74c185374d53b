/* Events spelled as a name and modifiers: the vendor's way, LIKWID's, and perf's for names. */
#include "client/events/spelling.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define BOTH_RINGS (PMG_USER | PMG_KERNEL)

/* LIKWID's KERNEL adds ring 0, whereas perf's k is ring 0 alone. */
static const struct {
	const char *name;
	uint64_t rings;
} modes[] = {
	{ "u", PMG_USER },    { "k", PMG_KERNEL },   { "uk", BOTH_RINGS },     { "ku", BOTH_RINGS },
	{ "USER", PMG_USER }, { "SUP", PMG_KERNEL }, { "KERNEL", BOTH_RINGS },
};

/* Intel writes these options as a letter and a number, as in c1 or u0x80. */
static const struct {
	char letter;
	const char *option;
} letters[] = { { 'c', "THRESHOLD" }, { 'e', "EDGEDETECT" }, { 'i', "INVERT" }, { 'u', "UMASK" } };

static const struct pmg_event_field *option_called(const struct pmg_draft *draft, const char *name)
{
	return pmg_draft_field(draft, PMG_AS_OPTION, name);
}

uint64_t pmg_rings_of(const char *word)
{
	for (size_t i = 0; i < PMG_COUNT(modes); i++)
		if (strcasecmp(word, modes[i].name) == 0)
			return modes[i].rings;
	return 0;
}

static const struct pmg_event_field *field_of_letter(const struct pmg_draft *draft,
						     const char *word)
{
	for (size_t i = 0; i < PMG_COUNT(letters); i++)
		if (tolower((unsigned char)word[0]) == letters[i].letter &&
		    isdigit((unsigned char)word[1]))
			return option_called(draft, letters[i].option);
	return NULL;
}

static int apply_option(struct pmg_draft *draft, const struct pmg_event_field *field,
			const char *value)
{
	const struct pmg_event_field *threshold = option_called(draft, "THRESHOLD");
	const uint64_t *config = &draft->event.setting.config;

	if (field == option_called(draft, "CONFIG")) {
		/* Another event would be counted under this one's name. */
		if (!draft->lacks_code)
			return pmg_fail(
				draft->err, -EINVAL,
				"event '%s' has two codes; CONFIG goes with GENERIC_EVENT, once",
				draft->text);
		draft->lacks_code = false;
	}

	int r = pmg_draft_set(draft, field, PMG_AS_OPTION, field->option, value);
	/* Edges are those of a comparison, so LIKWID supplies a threshold. */
	if (r == 0 && field == option_called(draft, "EDGEDETECT") &&
	    (*config & field->mask.config) && threshold && !(*config & threshold->mask.config))
		return pmg_draft_set(draft, threshold, PMG_AS_OPTION, threshold->option, "1");
	return r;
}

static int refuse_modifier(struct pmg_draft *draft, const char *word)
{
	char options[PMG_FIELD_LIST_SIZE];

	if (!*pmg_draft_list_fields(draft, PMG_AS_OPTION, options))
		return pmg_fail(
			draft->err, -EINVAL,
			"event '%s': '%s' is no counter of %s, and this event takes no modifiers",
			draft->text, word, draft->model->title);
	return pmg_fail(
		draft->err, -EINVAL,
		"event '%s': '%s' is neither a counter of %s nor a modifier of this event (%s%scN, eN, iN)",
		draft->text, word, draft->model->title,
		draft->event.unit == PMG_UNIT_CORE ? "u, k, uk, KERNEL, " : "one_unit, ", options);
}

static int apply_modifier(struct pmg_draft *draft, char *value)
{
	const struct pmg_unit *unit = pmg_model_unit(draft->model, draft->event.unit);
	const char *word = strsep(&value, "=");
	const struct pmg_event_field *field;

	if (!value && pmg_rings_of(word)) {
		draft->rings |= pmg_rings_of(word);
		return 0;
	}
	if (!value && strcasecmp(word, "one_unit") == 0 && unit && unit->id != PMG_UNIT_CORE) {
		if (unit->n_instances && draft->event.instance == PMG_ALL_INSTANCES)
			draft->event.instance = 0;
		return 0;
	}
	/* Intel's metrics mark the slots that PERF_METRICS goes with. Ours always are those. */
	if (!value && strcasecmp(word, "perf_metrics") == 0 && draft->event.unit == PMG_UNIT_CORE &&
	    draft->event.setting.config == PMG_SLOTS)
		return 0;
	if ((field = option_called(draft, word)))
		return apply_option(draft, field, value);
	if (!value && (field = field_of_letter(draft, word)))
		return pmg_draft_set(draft, field, PMG_AS_TERM, (char[]){ word[0], '\0' },
				     word + 1);
	return pmg_draft_check_word(draft, word) ?: refuse_modifier(draft, word);
}

int pmg_draft_modify(struct pmg_draft *draft, char *list)
{
	while (list) {
		int r = apply_modifier(draft, strsep(&list, ":"));
		if (r < 0)
			return r;
	}
	return 0;
}

/* If @list starts with a counter, takes it off and returns its unit. */
static const struct pmg_unit *take_counter(struct pmg_draft *draft, char **list)
{
	char word[PMG_MAX_EVENT_TEXT + 1];
	unsigned instance = 0, counter;

	snprintf(word, sizeof(word), "%.*s", (int)strcspn(*list, ":"), *list);
	for (size_t id = 0; id < PMG_MAX_UNITS; id++) {
		const struct pmg_unit *unit = pmg_model_unit(draft->model, id);

		if (!unit || !pmg_counter_parse(unit, word, &instance, &counter))
			continue;
		if (unit->n_instances && instance >= unit->n_instances)
			continue;
		draft->event.counter = counter;
		if (unit->n_instances)
			draft->event.instance = instance;
		snprintf(draft->label, sizeof(draft->label), "%s", *list);
		strsep(list, ":");
		return unit;
	}
	return NULL;
}

static int read_name(struct pmg_draft *draft, const char *name, const struct pmg_unit *unit,
		     const char *options)
{
	const struct pmg_unit *core = pmg_model_unit(draft->model, PMG_UNIT_CORE);
	bool is_generic = strcasecmp(name, "GENERIC_EVENT") == 0;

	if (is_generic && (!options || !strcasestr(options, "CONFIG=")))
		return pmg_fail(
			draft->err, -EINVAL,
			"event '%s' needs its code, as in GENERIC_EVENT:PMC0:CONFIG=0xc4:UMASK=0x1",
			draft->text);

	draft->event.unit = unit ? unit->id : PMG_UNIT_CORE;
	draft->has_unit = unit;
	draft->lacks_code = is_generic;
	if (is_generic)
		return 0;
	if (strcasecmp(name, "MERGE") == 0 && core->partner) {
		draft->event.unit = PMG_UNIT_CORE;
		draft->event.setting.config = core->partner;
		return 0;
	}
	return pmg_is_raw_code(name) ? pmg_draft_set_raw(draft, PMG_AS_OPTION, name + 1)
				     : pmg_draft_from_name(draft, name);
}

int pmg_draft_read_named(struct pmg_draft *draft, char *text)
{
	const char *name = strsep(&text, ":");
	const struct pmg_unit *unit = text ? take_counter(draft, &text) : NULL;

	if (unit)
		snprintf(draft->name, sizeof(draft->name), "%s%s%s", name, text ? ":" : "",
			 text ? text : "");

	int r = read_name(draft, name, unit, text);
	if (r < 0)
		return r;
	if (unit && unit->id != draft->event.unit)
		return pmg_fail(
			draft->err, -EINVAL,
			"event '%s': %s is no event of the %s unit; leave the counter out, and one is chosen",
			draft->text, name, unit->name);
	return pmg_draft_modify(draft, text);
}
