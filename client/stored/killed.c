/* The result that a killed timeline lacks, from the readings of its samples. */
#include <string.h>

#include "client/report/timeline.h"
#include "client/stored/file.h"

#define EXIT_KILLED 137
#define NO_TOTAL "the run was killed, so only the job's and the hosts' totals are computed"

static bool is_level(json_t *head, uint64_t event)
{
	json_t *group;
	size_t i;

	json_array_foreach (json_object_get(head, "groups"), i, group) {
		json_t *events = json_object_get(group, "events");
		if (event < json_array_size(events))
			return pmg_flag_at(json_array_get(events, event), "level");
		event -= json_array_size(events);
	}
	return false;
}

static int set_number(json_t *object, const char *key, uint64_t number)
{
	return json_object_set_new(object, key, json_integer((json_int_t)number));
}

static int add_number(json_t *sum, json_t *before, const char *key)
{
	return set_number(sum, key, pmg_number_at(sum, key) + pmg_number_at(before, key));
}

/* Makes @reading start where @before did. A fault lasts, so the later reading tells of it. */
static int extend_reading(json_t *reading, json_t *before, bool level)
{
	int r = add_number(reading, before, "enabled_ns");

	if (!json_object_get(reading, "raw"))
		return r;
	/* That it had no turn in this sample says nothing of the run. */
	if (!pmg_number_at(reading, "running_ns") && pmg_number_at(before, "running_ns"))
		r |= json_object_set_new(reading, "reason",
					 json_string(pmg_text_at(before, "reason")));
	if (!level || !pmg_number_at(reading, "running_ns"))
		r |= add_number(reading, before, "raw");
	if (pmg_number_at(reading, "tally") != pmg_number_at(before, "tally"))
		json_object_del(reading, "tally");
	return r | add_number(reading, before, "running_ns") |
	       set_number(reading, "from", pmg_number_at(before, "from"));
}

static int extend_counts(json_t *head, json_t *counts, json_t *before)
{
	json_t *count, *reading;
	size_t i, j;
	int r = 0;

	json_array_foreach (counts, i, count) {
		json_t *earlier = json_object_get(json_array_get(before, i), "readings");
		bool level = is_level(head, pmg_number_at(count, "index"));

		json_array_foreach (json_object_get(count, "readings"), j, reading)
			r |= extend_reading(reading, json_array_get(earlier, j), level);
	}
	return r;
}

static int withhold(json_t *values)
{
	json_t *value;
	size_t i;
	int r = 0;

	json_array_foreach (values, i, value)
		r |= json_object_set_new(value, "value", json_null()) |
		     json_object_set_new(value, "status", json_string("unavailable")) |
		     json_object_set_new(value, "reason", json_string(NO_TOTAL));
	return r;
}

/* Turns the head into a result, with @sum, the last sample. */
static int complete(json_t *head, json_t *sum)
{
	json_t *totals = json_object_get(sum, "totals"), *count, *reading;
	uint64_t end_ns = 0;
	size_t i, j;

	json_array_foreach (json_object_get(sum, "counts"), i, count)
		json_array_foreach (json_object_get(count, "readings"), j, reading)
			if (pmg_number_at(reading, "end_ns") > end_ns)
				end_ns = pmg_number_at(reading, "end_ns");
	return json_object_update(head, sum) | withhold(json_object_get(totals, "counts")) |
	       withhold(json_object_get(totals, "metrics")) |
	       json_object_set(head, "seconds", json_object_get(sum, "end")) |
	       json_object_set_new(head, "killed", json_true()) |
	       set_number(head, "format", PMG_RESULT_FORMAT) | set_number(head, "end_ns", end_ns) |
	       set_number(head, "exit_status", EXIT_KILLED);
}

json_t *pmg_sum_of_samples(FILE *stream)
{
	char *line PMG_AUTO_FREE = NULL;
	size_t capacity = 0;
	json_t *head = NULL, *sum = NULL;
	uint64_t n = 0;
	ssize_t length;
	bool ok = fseek(stream, 0, SEEK_SET) == 0;

	/* A line that the kill has torn is left out. Any other damage would make the sum wrong. */
	while (ok && (length = getline(&line, &capacity, stream)) > 0 && line[length - 1] == '\n') {
		if (!line[strspn(line, " \t\r\n")])
			continue;

		json_t *json = json_loads(line + strcspn(line, "{"), 0, NULL);
		if (!head) {
			head = json;
			ok = pmg_number_at(head, "timeline") == PMG_TIMELINE_FORMAT;
		} else if (strcmp(pmg_text_at(json, "type"), "sample") == 0) {
			ok = pmg_number_at(json, "sample") == n++ &&
			     (!sum || extend_counts(head, json_object_get(json, "counts"),
						    json_object_get(sum, "counts")) == 0);
			json_decref(sum);
			sum = json;
		} else {
			ok = json;
			json_decref(json);
		}
	}
	if (!ok || ferror(stream) || !sum || complete(head, sum) != 0)
		json_decref(PMG_TAKE(head));
	json_decref(sum);
	return head;
}
