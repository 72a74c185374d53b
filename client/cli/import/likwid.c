/*
 * A table of LIKWID's has these lines, and others that say nothing of encodings:
 *
 *   EVENT_NAME            CODE COUNTER|...
 *   DEFAULT_OPTIONS_NAME  EVENT_OPTION_X=VALUE,...   for the masks below that have NAME in theirs
 *   UMASK_NAME            MASK [A B]                 an event; A and B depend on the unit
 */
#include "client/cli/import/likwid.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "arch/events/vendor.h"
#include "client/events/event.h"

#define BLANKS " \t\r\n"
#define WORD_SIZE 256
#define LOAD_LATENCY 0xcd
#define UNKNOWN_FIELD "it needs a field or filter that pmugate does not program"

struct table {
	FILE *out;
	struct pmg_pmu pmu;
	uint64_t code;
	uint32_t counters[PMG_MAX_UNITS]; /* the general ones that the event may use */
	char foreign[WORD_SIZE];	  /* its first counter, if no unit of ours has any */
	char defaults_for[WORD_SIZE], defaults[WORD_SIZE];
	int n_events, n_refused;
};

static bool find_below(const char *root, const char *const *folders, const char *name, mode_t kind,
		       char path[PATH_MAX])
{
	struct stat status;

	for (; *folders; folders++)
		if (snprintf(path, PATH_MAX, "%s%s/%s", root, *folders, name) < PATH_MAX &&
		    stat(path, &status) == 0 && (status.st_mode & S_IFMT) == kind)
			return true;
	return false;
}

bool import_likwid_table(const char *root, const struct pmg_model *model, char path[PATH_MAX])
{
	static const char *const folders[] = { "/src/includes", "", NULL };
	const char *name = pmg_likwid_table_name(model);
	char file[64];

	snprintf(file, sizeof(file), "perfmon_%s_events.txt", name ?: "");
	return name && find_below(root, folders, file, S_IFREG, path);
}

bool import_likwid_groups(const char *root, const struct pmg_model *model, char path[PATH_MAX])
{
	static const char *const folders[] = { "/groups", "/share/likwid/perfgroups", "/perfgroups",
					       "", NULL };

	return model->likwid && find_below(root, folders, model->likwid, S_IFDIR, path);
}

/* A word names one counter, or is the start of the names of many. Returns whether we have it. */
static bool take_counter(struct table *table, const char *word)
{
	static const char *const endings[] = { "", "0", "C0", "0C0" };
	char name[2 * WORD_SIZE], ours[WORD_SIZE];
	unsigned instance, counter;

	if (pmg_likwid_counter(table->pmu.model, word, ours, sizeof(ours)))
		word = ours;
	for (size_t i = 0; i < PMG_COUNT(endings); i++) {
		snprintf(name, sizeof(name), "%s%s", word, endings[i]);
		for_each_unit (unit, &table->pmu) {
			if (!pmg_counter_parse(unit, name, &instance, &counter))
				continue;
			/* The codes of other counters are LIKWID's own, and their names built in.
			 */
			if (counter < PMG_FIXED(0) &&
			    pmg_event_can_be_encoded(table->pmu.model, unit->id))
				table->counters[unit->id] |= i ? UINT32_MAX : PMG_BIT(counter);
			return true;
		}
	}
	return false;
}

static void take_counters(struct table *table, char *words)
{
	bool has_any = false;

	memset(table->counters, 0, sizeof(table->counters));
	snprintf(table->foreign, WORD_SIZE, "%.*s", (int)strcspn(words, "|"), words);
	while (words)
		has_any |= take_counter(table, strsep(&words, "|"));
	if (has_any)
		*table->foreign = '\0';
}

/* Writes the defaults as a user would give them. */
static void put_defaults(FILE *options, const char *defaults)
{
	static const char prefix[] = "EVENT_OPTION_";

	while ((defaults = strstr(defaults, prefix))) {
		defaults += strlen(prefix);

		int name = (int)strcspn(defaults, "=,"), whole = (int)strcspn(defaults, ",|");
		if (strncmp(defaults, "EDGE=", 5) == 0)
			fprintf(options, ":EDGEDETECT%.*s", whole - name, defaults + name);
		else
			fprintf(options, ":%.*s", whole, defaults);
	}
}

/* Of a core event, A and B are two bits of a request, an extra register, or more of the control. */
static void put_core_columns(FILE *options, const struct table *table, const uint64_t columns[3])
{
	const struct pmg_unit *core = &table->pmu.units[PMG_UNIT_CORE];
	uint64_t event = PMG_EVENT(table->code & 0xff, columns[0] & 0xff), a = columns[1],
		 b = columns[2];

	if (core->alternates[0] && (event == core->alternates[0] || event == core->alternates[1])) {
		if ((a || b) && a < 64 && b < 64)
			fprintf(options, ":ocr_msr_val=%" PRIx64, PMG_BIT(a) | PMG_BIT(b));
	} else if (a) {
		fprintf(options, ":THRESHOLD=%" PRIx64 "%s%s%s", b,
			a << 16 & PMG_EDGE ? ":EDGEDETECT" : "",
			a << 16 & PMG_INVERT ? ":INVERT" : "",
			a << 16 & PMG_ANY_THREAD ? ":ANYTHREAD" : "");
	} else if (b) {
		fprintf(options, ":FRONTEND=%" PRIx64, b);
	}
}

/* Returns 0, -EINVAL if the event has something that we cannot program, or -ENOMEM. */
static int encode(const struct table *table, enum pmg_unit_id unit, const char *name,
		  const uint64_t columns[3], struct pmg_setting *setting)
{
	char *text PMG_AUTO_FREE = NULL;
	size_t size;
	FILE *options = open_memstream(&text, &size);

	if (!options)
		return -ENOMEM;
	fprintf(options, "CONFIG=%" PRIx64, table->code);
	if (columns[0])
		fprintf(options, ":UMASK=%" PRIx64, columns[0]);
	if (unit == PMG_UNIT_CORE)
		put_core_columns(options, table, columns);
	for (unsigned i = 0; i < 2 && unit != PMG_UNIT_CORE; i++)
		if (columns[i + 1])
			fprintf(options, ":%s=%" PRIx64,
				pmg_likwid_column_option(table->pmu.model, unit, i) ?: "?",
				columns[i + 1]);
	if (strstr(name, table->defaults_for))
		put_defaults(options, table->defaults);
	if (fclose(options) != 0 || !text)
		return -ENOMEM;
	return pmg_event_encode(table->pmu.model, unit, text, setting);
}

static void write_event(struct table *table, const struct pmg_listed_event *event)
{
	table->n_events++;
	if (pmg_listed_refusal(&table->pmu, event))
		table->n_refused++;
	pmg_store_write(table->out, event);
}

static int take_mask(struct table *table, const char *name, const uint64_t columns[3])
{
	struct pmg_listed_event event = { name, "", table->foreign, .refusal = PMG_LACKS_UNIT };

	if (*table->foreign)
		write_event(table, &event);
	for_each_unit (unit, &table->pmu) {
		if (!table->counters[unit->id])
			continue;
		event = (struct pmg_listed_event){ name, "", unit->name, .refusal = "",
						   .counters = table->counters[unit->id] };

		int r = encode(table, unit->id, name, columns, &event.setting);
		if (r == -ENOMEM)
			return r;
		if (r < 0)
			event.refusal = UNKNOWN_FIELD;
		if (unit->id == PMG_UNIT_CORE && table->code == LOAD_LATENCY &&
		    strncmp(name, "MEM_", 4) == 0)
			event.refusal = PMG_NEEDS_PEBS;
		write_event(table, &event);
	}
	return 0;
}

static bool take_number(char **rest, uint64_t *number)
{
	char *word = strtok_r(NULL, BLANKS, rest), *end;

	if (!word || strncmp(word, "0x", 2) != 0)
		return false;
	*number = strtoull(word, &end, 16);
	return !*end;
}

static const char *after(const char *word, const char *prefix)
{
	return strncmp(word, prefix, strlen(prefix)) == 0 ? word + strlen(prefix) : NULL;
}

/* As in LIKWID, a line that is none of the three is passed over. */
static int take_line(struct table *table, char *line)
{
	uint64_t columns[3] = { 0 };
	const char *name;
	char *rest;

	line[strcspn(line, "#")] = '\0';
	const char *word = strtok_r(line, BLANKS, &rest) ?: "";
	if ((name = after(word, "EVENT_"))) {
		char none[] = "";
		bool has_code = take_number(&rest, &table->code);
		char *counters = strtok_r(NULL, BLANKS, &rest);

		table->code = pmg_likwid_code(table->pmu.model, name, table->code);
		/* The masks of a faulty line must not get the code of the event before it. */
		take_counters(table, has_code && counters ? counters : none);
	} else if ((name = after(word, "DEFAULT_OPTIONS_"))) {
		snprintf(table->defaults_for, WORD_SIZE, "%s", name);
		snprintf(table->defaults, WORD_SIZE, "%s", strtok_r(NULL, BLANKS, &rest) ?: "");
	} else if ((name = after(word, "UMASK_")) && *name && take_number(&rest, &columns[0])) {
		if (!take_number(&rest, &columns[1]) || !take_number(&rest, &columns[2]))
			columns[1] = columns[2] = 0;
		return take_mask(table, name, columns);
	}
	return 0;
}

int import_likwid_events(FILE *file, const struct pmg_model *model, const char *path,
			 int *n_refused, struct pmg_error *err)
{
	struct table table = { .out = file };
	char *line PMG_AUTO_FREE = NULL;
	size_t size = 0;
	int r = 0;

	FILE *in = fopen(path, "re");
	if (!in)
		return pmg_cannot_read(err, path);
	pmg_pmu_nominal(&table.pmu, model);
	fputs(PMG_STORE_HEADER "\n", file);
	while (r == 0 && getline(&line, &size, in) > 0) {
		if (take_line(&table, line) < 0)
			r = pmg_no_memory(err);
		if (table.n_events > PMG_MAX_LISTED_EVENTS)
			r = pmg_fail(err, -EINVAL, "%s: more than %d events", path,
				     PMG_MAX_LISTED_EVENTS);
	}
	if (r == 0 && !feof(in))
		r = pmg_cannot_read(err, path);
	fclose(in);
	if (r == 0 && !table.n_events)
		r = pmg_fail(err, -EINVAL, "%s has no events in LIKWID's form", path);
	*n_refused = table.n_refused;
	return r ?: table.n_events;
}
