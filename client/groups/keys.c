#include "client/groups/keys.h"

#include <string.h>
#include <strings.h>

#include "client/base/error.h"

#define RINGS (PMG_USER | PMG_KERNEL)

void pmg_keys_clear(struct pmg_keys *keys)
{
	for (size_t i = 0; i < keys->count; i++)
		free(keys->items[i].name);
	free(keys->items);
}

static int compare_keys(const void *a, const void *b)
{
	return strcasecmp(((const struct pmg_key *)a)->name, ((const struct pmg_key *)b)->name);
}

static bool same_count(const struct pmg_event_list *events, size_t i, size_t j)
{
	if (i >= events->count || j >= events->count)
		return i == j;

	const struct pmg_event *a = &events->items[i], *b = &events->items[j];
	return a->unit == b->unit && a->instance == b->instance &&
	       pmg_setting_equal(&a->setting, &b->setting);
}

/* Leaves one key of each name. */
static void keys_merge(struct pmg_keys *keys, const struct pmg_event_list *events)
{
	size_t count = 0;

	qsort(keys->items, keys->count, sizeof(*keys->items), compare_keys);
	for (size_t i = 0; i < keys->count; i++) {
		struct pmg_key key = keys->items[i];

		if (count == 0 || compare_keys(&keys->items[count - 1], &key) != 0) {
			keys->items[count++] = key;
			continue;
		}

		struct pmg_key *kept = &keys->items[count - 1];
		free(key.name);
		if (key.is_label && !kept->is_label)
			*kept = (struct pmg_key){ kept->name, true, key.event };
		else if (key.is_label == kept->is_label && kept->event >= 0 &&
			 !same_count(events, key.event, kept->event))
			kept->event = -EEXIST;
	}
	keys->count = count;
}

static bool keys_add(struct pmg_keys *keys, char *name, bool is_label, int event)
{
	keys->items[keys->count++] = (struct pmg_key){ name, is_label, event };
	return name;
}

/* @name is NULL unless @label is a counter. */
static bool add_line(struct pmg_keys *keys, const char *label, const char *name, int index)
{
	if (!keys_add(keys, strdup(label), true, index))
		return false;
	return !name || (keys_add(keys, strndup(label, strcspn(label, ":")), false, index) &&
			 keys_add(keys, strdup(name), false, index));
}

int pmg_keys_build(struct pmg_keys *keys, const struct pmg_group *group, struct pmg_error *err)
{
	const struct pmg_event_list *events = &group->events;

	keys->events = events;
	keys->items = calloc(3 * (events->count + group->n_skipped) + 1, sizeof(*keys->items));
	if (!keys->items)
		return pmg_no_memory(err);

	for (size_t i = 0; i < events->count; i++) {
		const struct pmg_event *event = &events->items[i];

		if (!add_line(keys, event->label,
			      event->counter == PMG_ANY_COUNTER ? NULL : event->name, i))
			return pmg_no_memory(err);
	}
	for (size_t i = 0; i < group->n_skipped; i++) {
		const struct pmg_skipped_line *skipped = &group->skipped[i];

		if (skipped->label &&
		    !add_line(keys, skipped->label, skipped->name, events->count + i))
			return pmg_no_memory(err);
	}
	keys_merge(keys, events);
	return 0;
}

int pmg_keys_find(const void *context, const char *name)
{
	const struct pmg_keys *keys = context;
	const struct pmg_key wanted = { .name = (char *)name };
	const struct pmg_key *key =
		bsearch(&wanted, keys->items, keys->count, sizeof(wanted), compare_keys);

	return key ? key->event : -ENOENT;
}

bool pmg_is_named_share(const struct pmg_event *event)
{
	uint64_t ignored = RINGS | PMG_EVENT(0, PMG_MAX_SHARES - 1);

	return event->unit == PMG_UNIT_CORE && event->counter >= PMG_FIXED(0) &&
	       (event->setting.config & ~ignored) == PMG_SHARE(0);
}

int pmg_find_slots(const struct pmg_event_list *events, const struct pmg_event *share)
{
	uint64_t config = PMG_SLOTS | (share->setting.config & RINGS);

	for (size_t i = 0; i < events->count; i++)
		if (events->items[i].unit == PMG_UNIT_CORE &&
		    events->items[i].setting.config == config)
			return (int)i;
	return -ENOENT;
}

int pmg_keys_find_whole(const void *context, const char *name)
{
	const struct pmg_event_list *events = ((const struct pmg_keys *)context)->events;
	int index = pmg_keys_find(context, name);

	if (index < 0 || (size_t)index >= events->count)
		return -ENOENT;

	/* By its own name, the event stays a count. */
	const struct pmg_event *event = &events->items[index];
	if (!pmg_is_named_share(event) || strcasecmp(name, event->name) == 0)
		return -ENOENT;
	return pmg_find_slots(events, event);
}
