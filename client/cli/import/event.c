/* From one entry of a vendor's list to an encoding, or to the reason why there is none. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "arch/events/vendor.h"
#include "arch/extra.h"
#include "client/cli/import/import.h"

#define MSR_LOAD_LATENCY 0x3f6
#define UNKNOWN_FIELD "it needs a field or filter that pmugate does not program"

struct reading {
	const json_t *entry;
	const struct pmg_import_layout *layout;
	const struct pmg_unit *unit;
	struct pmg_listed_event *event;
	struct pmg_error *err;
};

static int faulty(const struct reading *reading, const char *key)
{
	return pmg_fail(reading->err, -EINVAL, "%s: the %s of event %s is not a number",
			pmg_text_at(reading->entry, IMPORT_FILE), key, reading->event->name);
}

static void refuse(const struct reading *reading, const char *why)
{
	if (!*reading->event->refusal)
		reading->event->refusal = why;
}

/* Takes a decimal or 0x number, and a comma after it, off @text. */
static bool take_number(const char **text, uint64_t *value)
{
	const char *digits = *text + strspn(*text, " ");
	char *end;

	if (!isdigit((unsigned char)*digits))
		return false;
	errno = 0;
	*value = strtoull(digits, &end, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
	end += strspn(end, " ");
	*text = *end == ',' ? end + 1 : end;
	return !errno && (!*end || *end == ',');
}

/* An absent number is 0. A list has alternatives, of which the first will do. */
static bool number_of(const json_t *value, uint64_t *number)
{
	const char *text = json_string_value(value);

	*number = json_integer_value(value);
	if (!text)
		return !value || json_is_null(value) || json_is_integer(value);
	return pmg_is_among(text, ",null,na") || take_number(&text, number);
}

static uint64_t number_at(const json_t *entry, const char *key)
{
	uint64_t number;

	return number_of(json_object_get(entry, key), &number) ? number : 0;
}

static bool is_overruled(const struct reading *reading, const struct pmg_import_field *field)
{
	const char *key;
	json_t *value;

	json_object_foreach ((json_t *)reading->entry, key, value)
		if (field->unless && pmg_is_among(key, field->unless) &&
		    number_at(reading->entry, key))
			return true;
	return false;
}

static void put(const struct reading *reading, const struct pmg_import_field *field, uint64_t value)
{
	struct pmg_setting *setting = &reading->event->setting;
	uint64_t *target = field->target == PMG_IMPORT_CONFIG
				   ? &setting->config
				   : &setting->extra[field->target - PMG_IMPORT_EXTRA0];

	for (uint64_t rest = field->mask; rest; rest &= rest - 1, value >>= 1)
		if (value & 1)
			*target |= rest & -rest;
	setting->config |= field->enable;
	if (value)
		refuse(reading, UNKNOWN_FIELD);
}

static int read_fields(const struct reading *reading)
{
	const char *key;
	json_t *value;
	uint64_t number;

	json_object_foreach ((json_t *)reading->entry, key, value) {
		const struct pmg_import_field *field = pmg_import_field_of(reading->layout, key);

		if (!field)
			continue;
		if (!number_of(value, &number))
			return faulty(reading, key);
		if (is_overruled(reading, field))
			number &= PMG_BIT(__builtin_popcount((uint32_t)field->mask)) - 1;
		if (number)
			put(reading, field, number);
	}
	return 0;
}

static void supply_omission(const struct reading *reading)
{
	const struct pmg_import_omission *omission = reading->layout->omission;

	if (!omission || json_object_get(reading->entry, omission->key))
		return;
	for (const char *const *part = omission->parts; *part; part++)
		if (strcasestr(reading->event->name, *part))
			put(reading, pmg_import_field_of(reading->layout, omission->key), 1);
}

/* Linux's Filter has KEY=VALUE terms. Intel's has no values: it names the bits that matter. */
static int read_filter(const struct reading *reading)
{
	const char *text = pmg_text_at(reading->entry, "Filter");
	char key[64];
	uint64_t number;

	while (strchr(text, '=')) {
		text += strspn(text, " ");
		snprintf(key, sizeof(key), "%.*s", (int)strcspn(text, "="), text);
		text = strchr(text, '=') + 1;
		if (!take_number(&text, &number))
			return faulty(reading, "Filter");

		const struct pmg_import_field *field = pmg_import_field_of(reading->layout, key);
		if (field)
			put(reading, field, number);
		if (!field || (*text && !strchr(text, '=')))
			refuse(reading, UNKNOWN_FIELD);
	}
	return 0;
}

static int read_counters(const struct reading *reading)
{
	struct pmg_listed_event *event = reading->event;
	const char *with_smt_off = pmg_text_at(reading->entry, "CounterHTOff");
	const char *text = *with_smt_off ? with_smt_off : pmg_text_at(reading->entry, "Counter");
	uint64_t counter;

	if (strcasecmp(text, "FIXED") == 0)
		event->setting.config = PMG_BOX_CLOCK;
	if (!*text || strncasecmp(text, "Fixed", 5) == 0)
		return 0;

	/* Without CounterHTOff a list is silent on the counters that come with SMT off. */
	event->counters = *with_smt_off ? 0 : PMG_GENERAL_COUNTERS & ~reading->unit->counters;
	while (*text) {
		if (!take_number(&text, &counter))
			return faulty(reading, "Counter");
		event->counters |= counter < PMG_MAX_COUNTERS ? PMG_BIT(counter) : 0;
	}
	return 0;
}

static void replace_placeholder(const struct reading *reading)
{
	uint64_t *config = &reading->event->setting.config;

	for (const struct pmg_import_placeholder *row = reading->layout->placeholders;
	     row && row->listed; row++) {
		if ((uint16_t)*config == row->listed) {
			*config ^= row->listed ^ row->ours;
			reading->event->counters = UINT32_MAX;
			return;
		}
	}
}

/* What the daemon has to know from the encoding alone. */
static void check_against_unit(const struct reading *reading)
{
	const struct pmg_unit *unit = reading->unit;
	uint64_t config = reading->event->setting.config;
	uint64_t msr = number_at(reading->entry, "MSRIndex");
	bool has_register = !msr;

	for_each_counter (extra, pmg_extras_used(unit, config))
		has_register |= unit->extras[extra].address == msr;
	if (!has_register)
		refuse(reading, "it needs an extra register that pmugate does not program");
	if (number_at(reading->entry, "TakenAlone") &&
	    !(pmg_extras_used(unit, config) & unit->alone))
		refuse(reading,
		       "it must be counted alone, which pmugate's constraints do not ensure");
}

/* From Ice Lake on the lists no longer say so of every event that samples latencies. */
static bool needs_pebs(const json_t *entry)
{
	const char *name = pmg_text_at(entry, "EventName");

	return number_at(entry, "PEBS") == 2 || number_at(entry, "CollectPEBSRecord") == 3 ||
	       number_at(entry, "MSRIndex") == MSR_LOAD_LATENCY ||
	       strcasestr(name, "_RETIRED.STORE_SAMPLE") ||
	       strcasestr(name, "_RETIRED.STORE_LATENCY");
}

/* NULL if pmugate has no such unit on that model. */
static const struct pmg_import_layout *layout_of(const struct pmg_model *model, const char *unit)
{
	const struct pmg_import_layout *layout;

	for (size_t i = 0; (layout = pmg_import_layout_at(model, i)); i++)
		if (pmg_is_among(unit, layout->names))
			return layout;
	return NULL;
}

int import_event(const struct pmg_pmu *pmu, const json_t *entry, struct pmg_listed_event *event,
		 struct pmg_error *err)
{
	struct reading reading = { .entry = entry, .event = event, .err = err };
	const char *brief = pmg_text_at(entry, "BriefDescription");

	*event = (struct pmg_listed_event){
		.name = pmg_text_at(entry, "EventName"),
		.description = *brief ? brief : pmg_text_at(entry, "PublicDescription"),
		.unit = pmg_text_at(entry, "Unit"),
		.counters = UINT32_MAX,
		.refusal = "",
	};
	reading.layout = layout_of(pmu->model, event->unit);
	reading.unit = reading.layout ? pmg_pmu_unit(pmu, reading.layout->unit) : NULL;
	if (!reading.unit || strcmp(pmg_text_at(entry, "CounterType"), "FREERUN") == 0) {
		event->refusal = PMG_LACKS_UNIT;
		return 0;
	}
	event->unit = reading.unit->name;
	if (needs_pebs(entry))
		refuse(&reading, PMG_NEEDS_PEBS);
	if (strpbrk(event->name, ":,/"))
		refuse(&reading, "its name cannot be told from modifiers");

	int r = read_fields(&reading);
	if (r == 0)
		r = read_filter(&reading);
	if (r == 0)
		r = read_counters(&reading);
	if (r < 0)
		return r;
	supply_omission(&reading);
	replace_placeholder(&reading);
	check_against_unit(&reading);
	return 0;
}
