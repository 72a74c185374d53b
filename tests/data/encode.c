/*
 * encode ARCH: for each event on stdin, prints its unit, control and extra values, or "-" and why
 * it is refused. The command would take a process for each of thousands.
 */
#include <inttypes.h>
#include <stdio.h>

#include "client/base/error.h"
#include "client/events/event.h"

int main(int argc, char **argv)
{
	const struct pmg_model *model = argc == 2 ? pmg_model_find(argv[1]) : NULL;
	char text[PMG_MAX_EVENT_TEXT + 1];
	struct pmg_error err;

	if (!model)
		return 2;
	while (scanf("%255s", text) == 1) {
		struct pmg_event_list list PMG_CLEANUP(pmg_event_list_clear) = { 0 };

		if (pmg_event_list_add(&list, model, text, &err) < 0) {
			printf("- %s\n", err.message);
			continue;
		}

		const struct pmg_setting *setting = &list.items->setting;
		printf("%s %" PRIx64 " %" PRIx64 " %" PRIx64 "\n",
		       pmg_model_unit(model, list.items->unit)->name, setting->config,
		       setting->extra[0], setting->extra[1]);
	}
	return 0;
}
