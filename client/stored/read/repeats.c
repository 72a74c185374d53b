/* A result of repeats. Only its runs are read, and their means are taken again. */
#include "client/result/repeats.h"

#include "client/stored/read/read.h"

static void read_runs(struct document *document, struct pmg_repeats *repeats)
{
	struct document inner;

	while (pmg_document_enter(document, LIST_REPEATED_RUNS, &inner)) {
		struct pmg_result *run PMG_CLEANUP(pmg_result_freep) = pmg_read_run(&inner);

		pmg_document_leave(document, &inner);
		if (!run || pmg_repeats_objection(repeats, run))
			pmg_document_reject(document, "repeated_runs");
		else if (pmg_repeats_add(repeats, PMG_TAKE(run)) < 0)
			pmg_document_lacks_memory(document);
	}
	if (!repeats->n)
		pmg_document_reject(document, "repeated_runs");
}

/* The other warnings follow from the runs. */
static void read_left_out(const json_t *warnings, struct pmg_result *result)
{
	for (size_t i = 0; i < json_array_size(warnings); i++) {
		const json_t *json = json_array_get(warnings, i);

		if (strcmp(pmg_text_of(json, "kind"), PMG_LEFT_OUT_WARNING) == 0)
			pmg_result_warn(result, (struct pmg_warning){ PMG_LEFT_OUT_WARNING,
								      pmg_whole_of(json, "count"),
								      pmg_text_of(json, "text") });
	}
}

struct pmg_result *pmg_read_repeats(struct document *document)
{
	struct pmg_repeats repeats PMG_CLEANUP(pmg_repeats_clear) = { 0 };
	int exit_status = (int)pmg_need_whole(document, document->root, "exit_status", 255);

	read_runs(document, &repeats);
	if (document->code)
		return NULL;

	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = pmg_repeats_finish(&repeats);
	if (result) {
		result->exit_status = exit_status;
		read_left_out(json_object_get(document->root, "warnings"), result);
	}
	if (result && !result->arena.out_of_memory)
		return PMG_TAKE(result);
	pmg_document_lacks_memory(document);
	return NULL;
}
