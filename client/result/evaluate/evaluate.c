/* The one evaluator: it takes a section through its events and metrics, and words the notes. */
#include "client/result/evaluate/evaluation.h"
#include "client/result/repeats.h"

#define NO_RANK "no rank of this host measured anything"
#define OTHER_GROUP "no pair counted its group"

const struct domains *pmg_make_parts(struct evaluation *ev, size_t column)
{
	unsigned scope = ev->schema->columns[column].scope;
	const struct domains *domains = pmg_domains_of(ev, scope);
	struct pmg_breakdown *parts = &ev->numbers->parts[column];

	if (!domains || !PMG_ARENA_ARRAY(ev->arena, parts->domains, domains->n))
		return NULL;
	parts->is_counted = true;
	parts->n_domains = domains->n;
	for (size_t i = 0; i < domains->n; i++)
		parts->domains[i] = (struct pmg_part){
			.host = domains->items[i].host,
			.place = domains->items[i].place,
			.id = domains->items[i].id,
			.counter = "",
		};
	return domains;
}

struct pmg_sum pmg_no_terms(const struct evaluation *ev)
{
	return pmg_sum_of_nothing(PMG_FAULT_NO_PAIR,
				  pmg_is_region(ev->section) ? PMG_NOT_MEASURED : NO_RANK);
}

static bool is_below(const struct pmg_number *a, const struct pmg_number *b)
{
	return a->is_count && b->is_count ? a->count < b->count : a->value < b->value;
}

/* A lacking domain is no part of the total, unless all are. */
void pmg_find_extremes(struct pmg_breakdown *parts)
{
	bool all_lack = true;

	for (size_t i = 0; i < parts->n_domains; i++)
		all_lack &= parts->domains[i].is_lacking;

	for (size_t i = 0; i < parts->n_domains; i++) {
		const struct pmg_part *part = &parts->domains[i];
		bool has_number = pmg_has_number(&part->number);

		if (part->is_lacking && !all_lack)
			continue;
		parts->n_present++;
		if (!has_number)
			parts->n_missing++;
		if (!parts->min || (has_number && !pmg_has_number(&parts->min->number))) {
			parts->min = part;
			parts->max = part;
		}
		if (has_number && is_below(&part->number, &parts->min->number))
			parts->min = part;
		if (has_number && is_below(&parts->max->number, &part->number))
			parts->max = part;
	}
}

/* Notes */

/* The figures that the notes of one number name. */
struct figures {
	size_t n_busy;
	struct host_doubts doubts;
};

static const char *sentence_of(struct evaluation *ev, enum pmg_note note,
			       const struct figures *figures)
{
	size_t n_covered = figures->doubts.n_covered;

	if (note == PMG_NOTE_OTHERS_BUSY)
		return pmg_arena_format(ev->arena,
					"its counter is shared, and includes the work of %zu other "
					"busy CPU%s",
					figures->n_busy, figures->n_busy == 1 ? "" : "s");
	if (note == PMG_NOTE_FEW_CPUS)
		return pmg_arena_format(
			ev->arena,
			"the region covers %zu of the %zu CPUs that were busy in it; "
			"put the markers in every thread",
			n_covered, n_covered + figures->doubts.n_outside);
	return pmg_note_text(note);
}

static void word(struct evaluation *ev, const struct pmg_column *column, struct pmg_number *number,
		 const struct figures *figures)
{
	if (number->status == PMG_OK || !number->reason)
		number->reason = "";
	number->note = column->metric.note;
	for (unsigned note = 0; number->notes >> note; note++)
		if (number->notes & PMG_NOTE_BIT(note))
			pmg_append_note(ev->arena, number, sentence_of(ev, note, figures));
}

static struct figures figures_of(struct evaluation *ev, unsigned scope, const struct pmg_part *part)
{
	size_t domain = ev->domains[scope].of_place[part->place];

	return (struct figures){ pmg_bystanders_of(ev, scope, domain, PMG_SCOPE_CPU).n_busy,
				 ev->doubts[part->host] };
}

static void word_column(struct evaluation *ev, size_t index)
{
	const struct pmg_column *column = &ev->schema->columns[index];
	const struct pmg_job *job = ev->result->job;
	struct pmg_breakdown *parts = &ev->numbers->parts[index];
	struct pmg_number *total = &ev->numbers->totals[index];
	struct figures of_host = { 0 }, of_all = { 0 };

	for (size_t i = 0; i < parts->n_boxes && !column->is_metric; i++) {
		struct figures figures = figures_of(ev, column->scope, &parts->boxes[i]);

		word(ev, column, &parts->boxes[i].number, &figures);
	}
	for (size_t i = 0; i < parts->n_domains; i++) {
		struct pmg_part *part = &parts->domains[i];
		struct figures figures = figures_of(ev, column->scope, part);

		word(ev, column, &part->number, &figures);
		of_host.n_busy += figures.n_busy;
		if (i + 1 < parts->n_domains && part[1].host == part->host)
			continue;

		if (ev->numbers->host_totals)
			word(ev, column, &pmg_totals_of_host(ev->numbers, part->host)[index],
			     &of_host);
		of_all.n_busy += of_host.n_busy;
		of_all.doubts.n_covered += figures.doubts.n_covered;
		of_all.doubts.n_outside += figures.doubts.n_outside;
		of_host.n_busy = 0;
	}
	if (job && (job->n_missing || job->n_unmeasured) && pmg_has_number(total))
		total->notes |= PMG_NOTE_BIT(PMG_NOTE_LACKS_RANKS);
	word(ev, column, total, &of_all);
}

/* The section */

static bool make_room(struct evaluation *ev)
{
	const struct pmg_result *result = ev->result;
	struct pmg_numbers *numbers = ev->numbers;
	size_t n_columns = ev->schema->n_columns;
	bool has_hosts = result->job && !pmg_is_region(ev->section);
	size_t n_host_totals = has_hosts ? result->n_hosts * n_columns : 0;

	if (!PMG_ARENA_ARRAY(ev->arena, numbers->totals, n_columns) ||
	    !PMG_ARENA_ARRAY(ev->arena, numbers->parts, n_columns) ||
	    !PMG_ARENA_ARRAY(ev->arena, ev->doubts, result->n_hosts) ||
	    (has_hosts && !PMG_ARENA_ARRAY(ev->arena, numbers->host_totals, n_host_totals)))
		return false;

	for (size_t i = 0; i < n_host_totals; i++)
		numbers->host_totals[i] =
			pmg_number_missing(PMG_UNAVAILABLE, PMG_FAULT_NONE, NO_RANK);
	for (size_t i = 0; i < n_columns; i++) {
		unsigned scope = ev->schema->columns[i].scope;
		bool is_thread = scope == PMG_SCOPE_COMMAND && pmg_is_region(ev->section);

		numbers->totals[i] =
			pmg_number_missing(PMG_UNAVAILABLE, PMG_FAULT_OTHER_PASS, OTHER_GROUP);
		numbers->parts[i].scope = is_thread ? PMG_SCOPE_THREAD : scope;
	}
	return pmg_domains_of(ev, PMG_SCOPE_HOST) != NULL;
}

/* Moves @next past the readings of the group. */
static void evaluate_group(struct evaluation *ev, const struct pmg_schema_group *group,
			   size_t *next)
{
	const struct pmg_section *section = ev->section;

	for (size_t c = group->events.first; c < pmg_span_end(group->events); c++) {
		size_t first = *next;

		while (*next < section->n_readings && section->readings[*next].column == c)
			++*next;
		pmg_evaluate_event(ev, c, *next > first ? &section->readings[first] : NULL,
				   *next - first);
	}
	for (size_t c = group->metrics.first;
	     c < pmg_span_end(group->metrics) && !ev->arena->out_of_memory; c++)
		pmg_evaluate_metric(ev, c);
}

int pmg_evaluate(const struct pmg_result *result, const struct pmg_section *section,
		 struct pmg_numbers *numbers)
{
	struct evaluation ev = { result, result->schema, section, numbers, &numbers->arena };
	struct pmg_span groups = pmg_section_groups(result, section);
	size_t next_reading = 0;

	if (result->repeats)
		return pmg_evaluate_repeats(result, section, numbers);
	*numbers = section->stored ? *section->stored : (struct pmg_numbers){ 0 };
	numbers->result = result;
	numbers->section = section;
	if (section->stored)
		return 0;
	if (!make_room(&ev))
		return -ENOMEM;

	pmg_find_doubts(&ev);
	for (size_t g = groups.first; g < pmg_span_end(groups); g++)
		evaluate_group(&ev, &ev.schema->groups[g], &next_reading);
	for (size_t c = 0; c < ev.schema->n_columns && !ev.arena->out_of_memory; c++) {
		if (!numbers->parts[c].is_counted)
			continue;
		pmg_find_extremes(&numbers->parts[c]);
		word_column(&ev, c);
	}
	return ev.arena->out_of_memory ? -ENOMEM : 0;
}
