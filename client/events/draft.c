/* The steps that every spelling takes: looking up a name, and filling in a field. */
#include "client/events/spelling.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "arch/events/events.h"
#include "client/catalog/catalog.h"
#include "client/events/suggest.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

/* Suggests names in the spelling that the user seems to be typing. */
static void offer_names(struct pmg_suggest *suggest, const struct pmg_model *model)
{
	bool is_likwid =
		!strchr(suggest->typed, '.') && strncasecmp(suggest->typed, "UNC_", 4) != 0;
	const struct pmg_event_row *row;
	char likwid[PMG_EVENT_NAME_SIZE];

	for (size_t i = 0; (row = pmg_event_row_at(model, i)); i++)
		pmg_suggest_offer(suggest,
				  is_likwid ? pmg_event_likwid_name(row, likwid) : row->name);
	for (const struct pmg_event_alias *alias = pmg_event_aliases(model); alias->alias; alias++)
		if (pmg_event_row_find(model, alias->name))
			pmg_suggest_offer(suggest, alias->alias);
}

int pmg_draft_from_name(struct pmg_draft *draft, const char *name)
{
	const struct pmg_model *model = draft->model;
	const struct pmg_event_row *row = pmg_event_row_find(model, name);

	if (!row) {
		struct pmg_suggest suggest = { .typed = name };
		int r = pmg_catalog_find(model, name, &draft->event.unit, &draft->event.setting,
					 draft->err);

		if (r != 0)
			return r < 0 ? r : 0;
		offer_names(&suggest, model);
		return pmg_fail(draft->err, -ENOENT,
				"no event '%s' on %s%s; `pmugate events --arch %s` lists them",
				name, model->title, pmg_suggest_text(&suggest), model->name);
	}
	draft->event.unit = row->unit;
	draft->event.setting = row->setting;
	return 0;
}

const struct pmg_term *pmg_term_find(const struct pmg_term *terms, const char *name)
{
	for (; terms->name; terms++)
		if (strcasecmp(terms->name, name) == 0)
			return terms;
	return NULL;
}

int pmg_draft_set(struct pmg_draft *draft, const struct pmg_term *term, const char *number,
		  int base)
{
	uint64_t *config = &draft->event.setting.config;
	unsigned shift = __builtin_ctzll(term->mask);
	const char *digits = number;

	if (strncasecmp(digits, "0x", 2) == 0) {
		digits += 2;
		base = 16;
	}
	if (!*digits || digits[strspn(digits, base == 16 ? HEX_DIGITS : "0123456789")])
		return pmg_fail(draft->err, -EINVAL, "event '%s': %s takes %s, not '%s'",
				draft->text, term->name,
				base == 16 ? "a hexadecimal number"
					   : "a decimal number or 0x and hex digits",
				number);

	errno = 0;
	uint64_t value = strtoull(digits, NULL, base);
	if (errno || value > term->mask >> shift)
		return pmg_fail(draft->err, -EINVAL, "event '%s': %s is at most 0x%llx",
				draft->text, term->name, (unsigned long long)(term->mask >> shift));

	*config = (*config & ~term->mask) | value << shift;
	return 0;
}

bool pmg_is_raw_code(const char *word)
{
	if (tolower((unsigned char)*word++) != 'r')
		return false;
	if (strncasecmp(word, "0x", 2) == 0)
		word += 2;
	return *word && !word[strspn(word, HEX_DIGITS)];
}

int pmg_draft_set_raw(struct pmg_draft *draft, const char *number, int base)
{
	static const struct pmg_term whole = { "the raw code", UINT64_MAX };
	/* Other tools print whole register values. As in perf, these bits of one have no say. */
	const uint64_t interrupt = PMG_BIT(20), enable = PMG_BIT(22);

	int r = pmg_draft_set(draft, &whole, number, base);
	if (draft->event.unit == PMG_UNIT_CORE)
		draft->event.setting.config &= ~(PMG_USER | PMG_KERNEL);
	draft->event.setting.config &= ~(interrupt | enable);
	return r;
}
