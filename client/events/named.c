/* Events spelled as a name and modifiers: the vendor's way, LIKWID's, and perf's for names. */
#include "client/events/spelling.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define CMASK PMG_CMASK(0xff)
#define BOTH_RINGS (PMG_USER | PMG_KERNEL)

/* LIKWID's KERNEL adds ring 0, whereas perf's k is ring 0 alone. */
static const struct pmg_term rings[] = {
	{ "u", PMG_USER },    { "k", PMG_KERNEL },   { "uk", BOTH_RINGS },     { "ku", BOTH_RINGS },
	{ "USER", PMG_USER }, { "SUP", PMG_KERNEL }, { "KERNEL", BOTH_RINGS }, { NULL },
};

/* NAME=HEX; one of a single bit needs no value. */
static const struct pmg_term likwid_options[] = {
	{ "EDGEDETECT", PMG_EDGE },
	{ "INVERT", PMG_INVERT },
	{ "ANYTHREAD", PMG_ANY_THREAD },
	{ "THRESHOLD", CMASK },
	{ "CONFIG", PMG_EVENT(0xff, 0) },
	{ "UMASK", PMG_EVENT(0, 0xff) },
	{ NULL },
};

/* A letter and a number, as in c1 or u0x80. */
static const struct pmg_term intel_modifiers[] = {
	{ "c", CMASK }, { "e", PMG_EDGE }, { "i", PMG_INVERT }, { "u", PMG_EVENT(0, 0xff) },
	{ NULL },
};

static int apply_likwid_option(struct pmg_draft *draft, const struct pmg_term *option,
			       const char *value)
{
	uint64_t *config = &draft->event.setting.config;

	if (option->mask == PMG_EVENT(0xff, 0)) {
		/* Another event would be counted under this one's name. */
		if (!draft->lacks_code)
			return pmg_fail(
				draft->err, -EINVAL,
				"event '%s' has two codes; CONFIG goes with GENERIC_EVENT, once",
				draft->text);
		draft->lacks_code = false;
	}
	if (!value)
		value = __builtin_popcountll(option->mask) == 1 ? "1" : "";

	int r = pmg_draft_set(draft, option, value, 16);
	/* Edges are those of a comparison, so LIKWID supplies a threshold. */
	if (option->mask == PMG_EDGE && (*config & PMG_EDGE) && !(*config & CMASK))
		*config |= PMG_CMASK(1);
	return r;
}

static int apply_modifier(struct pmg_draft *draft, char *value)
{
	const char *word = strsep(&value, "=");
	const char letter[] = { word[0], '\0' };
	const struct pmg_term *term;

	if (!value && (term = pmg_term_find(rings, word))) {
		draft->rings |= term->mask;
		return 0;
	}
	if ((term = pmg_term_find(likwid_options, word)))
		return apply_likwid_option(draft, term, value);
	if (!value && (term = pmg_term_find(intel_modifiers, letter)) &&
	    isdigit((unsigned char)word[1]))
		return pmg_draft_set(draft, term, word + 1, 10);

	return pmg_fail(
		draft->err, -EINVAL,
		"event '%s': '%s' is neither a counter of %s nor a modifier (u, k, uk, cN, eN, iN, "
		"KERNEL, EDGEDETECT, INVERT, ANYTHREAD, THRESHOLD=HEX, UMASK=HEX)",
		draft->text, word, draft->model->title);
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
		if (unit->instances && instance >= unit->n_instances)
			continue;
		draft->event.counter = counter;
		if (unit->instances)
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
	bool is_generic = strcasecmp(name, "GENERIC_EVENT") == 0;

	if (is_generic && (!options || !strcasestr(options, "CONFIG=")))
		return pmg_fail(
			draft->err, -EINVAL,
			"event '%s' needs its code, as in GENERIC_EVENT:PMC0:CONFIG=0xc4:UMASK=0x1",
			draft->text);

	draft->event.unit = unit ? unit->id : PMG_UNIT_CORE;
	draft->lacks_code = is_generic;
	if (is_generic)
		return 0;
	return pmg_is_raw_code(name) ? pmg_draft_set_raw(draft, name + 1, 16)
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
