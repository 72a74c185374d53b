#include "client/events/spelling.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "arch/extra.h"
#include "client/base/array.h"

#define BLANKS " \t\r\n"
#define DURATION "duration_time"

/* Fills in the parts of a filter that were left out, and refuses one that lets nothing through. */
static int complete_extras(struct pmg_event_parser *parser, const struct pmg_unit *unit)
{
	struct pmg_setting *setting = &parser->event.setting, asked = *setting;

	pmg_setting_complete(unit, setting);
	for (size_t i = 0; i < PMG_COUNT(asked.extra); i++)
		if ((asked.extra[i] ^ setting->extra[i]) & parser->given.extra[i])
			return pmg_fail(
				parser->err, -EINVAL,
				"event '%s': its filter lets nothing through; leave the filter out to count everything",
				parser->text);

	const char *fault = pmg_setting_fault(unit, setting);
	return fault ? pmg_fail(parser->err, -EINVAL, "event '%s': %s", parser->text, fault) : 0;
}

/* What a spelling does not say about whose events count is taken as everybody's. */
static int complete_selection(struct pmg_event_parser *parser, const struct pmg_unit *unit)
{
	uint64_t *config = &parser->event.setting.config;
	uint64_t unsaid = unit->selection.everything & ~parser->given.config;

	if (!(*config & unsaid))
		*config |= unsaid;
	for (size_t i = 0; i < PMG_COUNT(unit->selection.needs); i++)
		if (unit->selection.needs[i] && !(*config & unit->selection.needs[i]))
			return pmg_fail(
				parser->err, -EINVAL,
				"event '%s' selects no thread or no slice; leave the masks out to count everything",
				parser->text);
	return 0;
}

/* Adds the rings, and refuses what no counter would count as it was meant. */
static int complete(struct pmg_event_parser *parser)
{
	struct pmg_event *event = &parser->event;
	struct pmg_pmu pmu;

	pmg_pmu_nominal(&pmu, parser->model);

	const struct pmg_unit *unit = pmg_pmu_unit(&pmu, event->unit);
	if (!unit)
		return pmg_fail(parser->err, -ENOENT, "event '%s': %s has no unit that counts it",
				parser->text, parser->model->title);

	if (event->unit == PMG_UNIT_CORE)
		event->setting.config |= parser->rings ? parser->rings : PMG_USER;
	else if (parser->rings)
		return pmg_fail(
			parser->err, -EINVAL,
			"event '%s': the %s unit cannot tell user mode from kernel mode; leave the modifier out",
			parser->text, unit->name);

	if (complete_selection(parser, unit) < 0)
		return -EINVAL;
	if (!pmg_counters_for(unit, event->setting.config))
		return pmg_fail(
			parser->err, -EINVAL,
			"event '%s': no counter of the %s unit takes the encoding 0x%llx; check its modifiers",
			parser->text, unit->name, (unsigned long long)event->setting.config);
	return complete_extras(parser, unit);
}

static int append(struct pmg_event_list *list, const struct pmg_event_parser *parser)
{
	if (list->count == PMG_MAX_EVENTS)
		return pmg_fail(parser->err, -EINVAL, "more than %d events", PMG_MAX_EVENTS);

	struct pmg_event *event = PMG_APPEND(list->items, list->count);
	if (!event)
		return pmg_no_memory(parser->err);
	*event = parser->event;
	event->name = strdup(parser->name);
	event->label = strdup(*parser->label ? parser->label : parser->name);
	return event->name && event->label ? 0 : pmg_no_memory(parser->err);
}

static int too_long(const char *text, struct pmg_error *err)
{
	return pmg_fail(err, -EINVAL, "event '%.40s...' is longer than %d bytes", text,
			PMG_MAX_EVENT_TEXT);
}

static struct pmg_event_parser new_parser(const struct pmg_model *model, const char *text,
					  struct pmg_error *err)
{
	return (struct pmg_event_parser){
		.model = model,
		.err = err,
		.text = text,
		.event = { .instance = PMG_ALL_INSTANCES, .counter = PMG_ANY_COUNTER },
	};
}

bool pmg_event_can_be_encoded(const struct pmg_model *model, enum pmg_unit_id unit)
{
	const struct pmg_event_parser parser = { .model = model, .event.unit = unit };

	return pmg_parser_field(&parser, PMG_AS_OPTION, "CONFIG") != NULL;
}

int pmg_event_encode(const struct pmg_model *model, enum pmg_unit_id unit, char *options,
		     struct pmg_setting *setting)
{
	struct pmg_event_parser parser = new_parser(model, "", NULL);

	parser.event.unit = unit;
	parser.lacks_code = true;
	if (pmg_parser_modify(&parser, options) < 0 || parser.rings)
		return -EINVAL;
	*setting = parser.event.setting;
	return 0;
}

static bool is_partner(const struct pmg_event_parser *parser)
{
	const struct pmg_unit *unit = pmg_model_unit(parser->model, parser->event.unit);

	return unit && unit->partner && parser->event.setting.config == unit->partner;
}

static int append_merge(struct pmg_event_list *list, const struct pmg_event_parser *parser)
{
	if (list->n_merges == PMG_MAX_EVENTS)
		return pmg_fail(parser->err, -EINVAL, "more than %d events", PMG_MAX_EVENTS);

	struct pmg_merge_line *merge = PMG_APPEND(list->merges, list->n_merges);
	if (!merge)
		return pmg_no_memory(parser->err);
	merge->n_before = list->count;
	snprintf(merge->counter, sizeof(merge->counter), "%.*s", PMG_COUNTER_NAME_SIZE - 1,
		 parser->label);
	return 0;
}

/* LIKWID's lists name the partner of a merged event. We place it ourselves, so it is left out. */
static int add_unless_partner(struct pmg_event_list *list, const struct pmg_model *model,
			      const char *text, struct pmg_error *err)
{
	struct pmg_event_parser parser = new_parser(model, text, err);
	char copy[PMG_MAX_EVENT_TEXT + 1];
	size_t length = strlen(text);

	if (length > PMG_MAX_EVENT_TEXT)
		return too_long(text, err);
	memcpy(copy, text, length + 1);
	memcpy(parser.name, text, length + 1);

	int r = strchr(copy, '/') ? pmg_parser_read_perf(&parser, copy)
				  : pmg_parser_read_named(&parser, copy);
	if (r < 0)
		return r;
	if (is_partner(&parser))
		return append_merge(list, &parser);
	return complete(&parser) ?: append(list, &parser);
}

static int refuse_partner(struct pmg_error *err)
{
	return pmg_fail(
		err, -EINVAL,
		"MERGE counts nothing itself; name the event that needs it, and it is added");
}

int pmg_event_list_add(struct pmg_event_list *list, const struct pmg_model *model, const char *text,
		       struct pmg_error *err)
{
	size_t before = list->count;

	int r = add_unless_partner(list, model, text, err);
	return r == 0 && list->count == before ? refuse_partner(err) : r;
}

/* Returns 1 if it is an event that only the kernel knows, 0 if not, or an error. */
static int add_if_kernels(struct pmg_event_list *list, const struct pmg_model *model,
			  const char *text, struct pmg_error *err)
{
	struct pmg_event_parser parser = new_parser(model, text, err);

	int r = pmg_parser_read_kernel(&parser);
	if (r <= 0)
		return r;
	snprintf(parser.name, sizeof(parser.name), "%s", text);
	return append(list, &parser) ?: 1;
}

int pmg_event_list_add_any(struct pmg_event_list *list, const struct pmg_model *model,
			   const char *text, struct pmg_error *err)
{
	int r = add_if_kernels(list, model, text, err)
			?: pmg_event_list_add(list, model, text, err);
	return r < 0 ? r : 0;
}

int pmg_event_list_add_labelled(struct pmg_event_list *list, const struct pmg_model *model,
				const char *label, const char *name, struct pmg_error *err)
{
	char text[PMG_MAX_EVENT_TEXT + 1];
	int stem = strcspn(name, ":");

	/* The counter goes straight after the name, ahead of any modifiers of the name's own. */
	if (snprintf(text, sizeof(text), "%.*s:%s%s", stem, name, label, name + stem) >
	    PMG_MAX_EVENT_TEXT)
		return too_long(text, err);
	return add_unless_partner(list, model, text, err);
}

/* The length of the first event of a list. Commas between slashes belong to it. */
static size_t first_length(const char *text)
{
	bool in_terms = false;
	size_t length;

	for (length = 0; text[length] && (in_terms || text[length] != ','); length++)
		if (text[length] == '/')
			in_terms = !in_terms;
	return length;
}

/* Adds the events in the @size bytes of @text, each with @modifiers behind it. */
static int add_each(struct pmg_event_list *list, const struct pmg_model *model, const char *text,
		    size_t size, const char *modifiers, struct pmg_error *err)
{
	char *copy PMG_AUTO_FREE = strndup(text, size);

	if (!copy)
		return pmg_no_memory(err);
	for (text = copy; *(text += strspn(text, BLANKS ","));) {
		size_t length = first_length(text);
		char *one PMG_AUTO_FREE = NULL;

		while (strchr(BLANKS, text[length - 1]))
			length--;
		if (length == strlen(DURATION) && strncasecmp(text, DURATION, length) == 0) {
			list->has_duration = true;
		} else if (asprintf(&one, "%.*s%s", (int)length, text, modifiers) < 0) {
			one = NULL;
			return pmg_no_memory(err);
		}

		int r = one ? add_if_kernels(list, model, one, err) : 1;
		if (r == 0)
			r = add_unless_partner(list, model, one, err);
		if (r < 0)
			return r;
		text += length;
	}
	return 0;
}

/* Takes perf's {EVENT,...}[:MODIFIERS] off @text. The events are placed like any others. */
static int add_braced(struct pmg_event_list *list, const struct pmg_model *model, const char **text,
		      struct pmg_error *err)
{
	const char *first = *text + 1, *close = first + strcspn(first, "{}");

	if (*close != '}' || (close[1] && !strchr(":," BLANKS, close[1])))
		return pmg_fail(err, -EINVAL,
				"'%.40s': a group of events is written as {cycles,instructions}:u",
				*text);

	char *modifiers PMG_AUTO_FREE = strndup(close + 1, strcspn(close + 1, "," BLANKS));
	if (!modifiers)
		return pmg_no_memory(err);
	*text = close + 1 + strlen(modifiers);
	return add_each(list, model, first, close - first, modifiers, err);
}

int pmg_event_list_parse(struct pmg_event_list *list, const struct pmg_model *model,
			 const char *text, struct pmg_error *err)
{
	size_t before = list->count;

	if (!text[strspn(text, BLANKS ",{}")])
		return pmg_fail(err, -EINVAL,
				"the list of events is empty; `pmugate events` lists them");
	while (*text) {
		size_t length = strcspn(text, "{");

		int r = add_each(list, model, text, length, "", err);
		text += length;
		if (r == 0 && *text)
			r = add_braced(list, model, &text, err);
		if (r < 0)
			return r;
	}
	if (list->count > before)
		return 0;
	/* A time alone has nothing to be measured with. */
	return list->has_duration ? pmg_event_list_add_any(list, model, "task-clock", err)
				  : refuse_partner(err);
}

void pmg_event_list_clear(struct pmg_event_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		free(list->items[i].name);
		free(list->items[i].label);
	}
	free(list->items);
	free(list->merges);
	*list = (struct pmg_event_list){ 0 };
}
