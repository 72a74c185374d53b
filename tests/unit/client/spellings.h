/* Runs a table of spellings, each row as a case of its own. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>
#include <string.h>

#include "client/base/error.h"
#include "client/events/event.h"

/* Controls less the enable bit. Each text gives one event, or is refused with these words. */
struct spelling {
	const char *arch, *text;
	enum pmg_unit_id unit;
	uint64_t config;
	const char *refusal;
};

static void check_spelling(void **state)
{
	const struct spelling *c = *state;
	struct pmg_event_list list = { 0 };
	struct pmg_error err;

	if (pmg_event_list_parse(&list, pmg_model_find(c->arch), c->text, &err) < 0) {
		if (!c->refusal || !strstr(err.message, c->refusal))
			fail_msg("%s", err.message);
	} else {
		assert_null(c->refusal);
		assert_int_equal(list.count, 1);
		assert_int_equal(list.items[0].unit, c->unit);
		assert_int_equal(list.items[0].setting.config, c->config);
	}
	pmg_event_list_clear(&list);
}

static int check_spellings(struct spelling *spellings, size_t n)
{
	struct CMUnitTest *tests = calloc(n, sizeof(*tests));

	if (!tests)
		return 1;
	for (size_t i = 0; i < n; i++)
		tests[i] = (struct CMUnitTest){ spellings[i].text, check_spelling,
						.initial_state = &spellings[i] };
	int n_failed = _cmocka_run_group_tests("spellings", tests, n, NULL, NULL);
	free(tests);
	return n_failed;
}
