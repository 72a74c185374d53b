/* The step that every spelling takes: looking up a name. */
#include "client/events/spelling.h"

#include <string.h>
#include <strings.h>

#include "arch/events/events.h"
#include "client/base/suggest.h"
#include "client/events/vendor/catalog.h"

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
	pmg_catalog_offer_names(model, suggest);
}

/* A row of another unit than @row's that has the same name in LIKWID's spelling, or NULL. */
static const struct pmg_event_row *namesake(const struct pmg_model *model,
					    const struct pmg_event_row *row, const char *name)
{
	for (int unit = 0; unit < PMG_MAX_UNITS; unit++) {
		const struct pmg_event_row *other =
			unit != (int)row->unit && pmg_model_unit(model, unit)
				? pmg_event_row_find_in(model, unit, name)
				: NULL;

		if (other)
			return other;
	}
	return NULL;
}

static int start_from(struct pmg_event_parser *parser, const struct pmg_event_row *row,
		      const char *name)
{
	const struct pmg_event_row *chosen =
		parser->has_unit ? pmg_event_row_find_in(parser->model, parser->event.unit, name)
				 : NULL;
	const struct pmg_event_row *other =
		parser->has_unit ? NULL : namesake(parser->model, row, name);

	if (other)
		return pmg_fail(
			parser->err, -EINVAL,
			"event '%s': several units have a %s; add a counter, or use a full name such as %s or %s",
			parser->text, name, row->name, other->name);
	if (chosen)
		row = chosen;
	parser->event.unit = row->unit;
	parser->event.setting = row->setting;
	return 0;
}

int pmg_parser_from_name(struct pmg_event_parser *parser, const char *name)
{
	const struct pmg_model *model = parser->model;
	const struct pmg_event_row *row = pmg_event_row_find(model, name);
	const struct pmg_unit *named =
		parser->has_unit ? pmg_model_unit(model, parser->event.unit) : NULL;
	struct pmg_suggest suggest = { .typed = name };

	if (row && (!named || pmg_event_row_find_in(model, named->id, name)))
		return start_from(parser, row, name);

	int r = pmg_catalog_find(model, name, named, &parser->event.unit, &parser->event.setting,
				 parser->err);
	if (r != 0)
		return r < 0 ? r : 0;
	/* The caller says that this one is of another unit. */
	if (row)
		return start_from(parser, row, name);
	offer_names(&suggest, model);
	return pmg_fail(parser->err, -ENOENT,
			"no event '%s' on %s%s; `pmugate events --arch %s` lists them%s", name,
			model->title, pmg_suggest_text(&suggest), model->name,
			pmg_catalog_advice(model, name));
}
