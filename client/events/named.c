/* Events spelled as a name and modifiers: the vendor's way, LIKWID's, and perf's for names. */
#include "client/events/spelling.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "arch/events/vendor.h"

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

static const struct pmg_event_field *option_called(const struct pmg_event_parser *parser,
						   const char *name)
{
	return pmg_parser_field(parser, PMG_AS_OPTION, name);
}

uint64_t pmg_rings_of(const char *word)
{
	for (size_t i = 0; i < PMG_COUNT(modes); i++)
		if (strcasecmp(word, modes[i].name) == 0)
			return modes[i].rings;
	return 0;
}

static const struct pmg_event_field *field_of_letter(const struct pmg_event_parser *parser,
						     const char *word)
{
	for (size_t i = 0; i < PMG_COUNT(letters); i++)
		if (tolower((unsigned char)word[0]) == letters[i].letter &&
		    isdigit((unsigned char)word[1]))
			return option_called(parser, letters[i].option);
	return NULL;
}

/* The event's name loses the option too, so that it says what is counted. */
static int drop_option(struct pmg_event_parser *parser, const struct pmg_event_field *field)
{
	char *option = strcasestr(parser->name + strcspn(parser->name, ":"), field->option);

	if (option && option[-1] == ':') {
		const char *rest = option + strcspn(option, ":");

		memmove(option - 1, rest, strlen(rest) + 1);
	}
	return 0;
}

static int apply_option(struct pmg_event_parser *parser, const struct pmg_event_field *field,
			const char *value)
{
	const struct pmg_event_field *threshold = option_called(parser, "THRESHOLD");
	const uint64_t *config = &parser->event.setting.config;

	if (field->ignored_by && field->ignored_by == (uint8_t)*config)
		return drop_option(parser, field);
	if (field == option_called(parser, "CONFIG")) {
		/* Another event would be counted under this one's name. */
		if (!parser->lacks_code)
			return pmg_fail(
				parser->err, -EINVAL,
				"event '%s' has two codes; CONFIG goes with GENERIC_EVENT, once",
				parser->text);
		parser->lacks_code = false;
	}

	int r = pmg_parser_set(parser, field, PMG_AS_OPTION, field->option, value);
	/* Edges are those of a comparison, so LIKWID supplies a threshold. */
	if (r == 0 && field == option_called(parser, "EDGEDETECT") &&
	    (*config & field->mask.config) && threshold && !(*config & threshold->mask.config))
		return pmg_parser_set(parser, threshold, PMG_AS_OPTION, threshold->option, "1");
	return r;
}

static int refuse_modifier(struct pmg_event_parser *parser, const char *word)
{
	char options[PMG_FIELD_LIST_SIZE];

	if (!*pmg_parser_list_fields(parser, PMG_AS_OPTION, options))
		return pmg_fail(
			parser->err, -EINVAL,
			"event '%s': '%s' is no counter of %s, and this event takes no modifiers",
			parser->text, word, parser->model->title);
	return pmg_fail(
		parser->err, -EINVAL,
		"event '%s': '%s' is neither a counter of %s nor a modifier of this event (%s%scN, eN, iN)",
		parser->text, word, parser->model->title,
		parser->event.unit == PMG_UNIT_CORE ? "u, k, uk, KERNEL, " : "one_unit, ", options);
}

static int apply_modifier(struct pmg_event_parser *parser, char *value)
{
	const struct pmg_unit *unit = pmg_model_unit(parser->model, parser->event.unit);
	const char *word = strsep(&value, "=");
	const struct pmg_event_field *field;

	if (!value && pmg_rings_of(word)) {
		parser->rings |= pmg_rings_of(word);
		return 0;
	}
	if (!value && strcasecmp(word, "one_unit") == 0 && unit && unit->id != PMG_UNIT_CORE) {
		if (unit->n_instances && parser->event.instance == PMG_ALL_INSTANCES)
			parser->event.instance = 0;
		return 0;
	}
	/* Intel's metrics mark the slots that PERF_METRICS goes with. Ours always are those. */
	if (!value && strcasecmp(word, "perf_metrics") == 0 &&
	    parser->event.unit == PMG_UNIT_CORE && parser->event.setting.config == PMG_SLOTS)
		return 0;
	if ((field = option_called(parser, word)))
		return apply_option(parser, field, value);
	if (!value && (field = field_of_letter(parser, word)))
		return pmg_parser_set(parser, field, PMG_AS_TERM, (char[]){ word[0], '\0' },
				      word + 1);
	return pmg_parser_check_word(parser, word) ?: refuse_modifier(parser, word);
}

int pmg_parser_modify(struct pmg_event_parser *parser, char *list)
{
	while (list) {
		int r = apply_modifier(parser, strsep(&list, ":"));
		if (r < 0)
			return r;
	}
	return 0;
}

/* If @list starts with a counter, takes it off and returns its unit. */
static const struct pmg_unit *take_counter(struct pmg_event_parser *parser, char **list)
{
	char word[PMG_MAX_EVENT_TEXT + 1], ours[PMG_MAX_EVENT_TEXT + 1] = "";
	unsigned instance = 0, counter;

	snprintf(word, sizeof(word), "%.*s", (int)strcspn(*list, ":"), *list);
	pmg_likwid_counter(parser->model, word, ours, sizeof(ours));
	for (size_t id = 0; id < PMG_MAX_UNITS; id++) {
		const struct pmg_unit *unit = pmg_model_unit(parser->model, id);

		if (!unit || !(pmg_counter_parse(unit, word, &instance, &counter) ||
			       pmg_counter_parse(unit, ours, &instance, &counter)))
			continue;
		if (unit->n_instances && instance >= unit->n_instances)
			continue;
		parser->event.counter = counter;
		if (unit->n_instances)
			parser->event.instance = instance;
		snprintf(parser->label, sizeof(parser->label), "%s", *list);
		strsep(list, ":");
		return unit;
	}
	return NULL;
}

static int read_name(struct pmg_event_parser *parser, const char *name, const struct pmg_unit *unit,
		     const char *options)
{
	const struct pmg_unit *core = pmg_model_unit(parser->model, PMG_UNIT_CORE);
	bool is_generic = strcasecmp(name, "GENERIC_EVENT") == 0;

	if (is_generic && (!options || !strcasestr(options, "CONFIG=")))
		return pmg_fail(
			parser->err, -EINVAL,
			"event '%s' needs its code, as in GENERIC_EVENT:PMC0:CONFIG=0xc4:UMASK=0x1",
			parser->text);

	parser->event.unit = unit ? unit->id : PMG_UNIT_CORE;
	parser->has_unit = unit;
	parser->lacks_code = is_generic;
	if (is_generic)
		return 0;
	if (strcasecmp(name, "MERGE") == 0 && core->partner) {
		parser->event.unit = PMG_UNIT_CORE;
		parser->event.setting.config = core->partner;
		return 0;
	}
	return pmg_is_raw_code(name) ? pmg_parser_set_raw(parser, PMG_AS_OPTION, name + 1)
				     : pmg_parser_from_name(parser, name);
}

int pmg_parser_read_named(struct pmg_event_parser *parser, char *text)
{
	const char *name = strsep(&text, ":");
	const struct pmg_unit *unit = text ? take_counter(parser, &text) : NULL;

	if (unit)
		snprintf(parser->name, sizeof(parser->name), "%s%s%s", name, text ? ":" : "",
			 text ? text : "");

	int r = read_name(parser, name, unit, text);
	if (r < 0)
		return r;
	if (unit && unit->id != parser->event.unit)
		return pmg_fail(
			parser->err, -EINVAL,
			"event '%s': %s is no event of the %s unit; leave the counter out, and one is chosen",
			parser->text, name, unit->name);
	return pmg_parser_modify(parser, text);
}
