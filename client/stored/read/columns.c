/* Undoes report/syntax/json_columns.h for one box at a time. */
#include <string.h>

#include "client/stored/read/read.h"

/* No two boxes have the same id and instance, so a column of several has a list of one of them. */
size_t pmg_need_n_boxes(struct document *document, const json_t *column)
{
	size_t n_ids = json_array_size(json_object_get(column, "id"));
	size_t n_instances = json_array_size(json_object_get(column, "instance"));

	return pmg_need_whole(document, column, "n", (n_ids ?: n_instances) ?: 1);
}

/* The @box-th of the objects that @merged stands for, without its "readings". */
static json_t *take_members(struct document *document, const json_t *merged, size_t box)
{
	json_auto_t *object = json_object();
	const char *key;
	json_t *value;

	json_object_foreach ((json_t *)merged, key, value) {
		if (strcmp(key, "readings") == 0)
			continue;
		json_t *own = json_is_array(value) ? json_array_get(value, box) : value;
		if (!own)
			pmg_document_reject(document, "n");
		else if (!json_is_null(own) && json_object_set(object, key, own) < 0)
			pmg_document_lacks_memory(document);
	}
	return PMG_TAKE(object);
}

json_t *pmg_box_of_column(struct document *document, const json_t *column, size_t box)
{
	const json_t *merged = json_object_get(column, "readings");
	json_auto_t *count = take_members(document, column, box);
	json_auto_t *readings = json_array();

	for (size_t i = 0; i < json_array_size(merged); i++) {
		json_t *reading = take_members(document, json_array_get(merged, i), box);

		if (json_array_append_new(readings, reading) < 0)
			pmg_document_lacks_memory(document);
	}
	if (json_object_set(count, "readings", readings) < 0)
		pmg_document_lacks_memory(document);
	return document->code ? NULL : PMG_TAKE(count);
}
