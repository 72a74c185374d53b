/* Sorts the places of a section into the domains of each scope, and looks at the other CPUs. */
#include <math.h>
#include <string.h>

#include "client/result/evaluate/evaluation.h"
#include "client/result/region_time.h"

/* Ranks ran together if all of them took at most this many times as long as the longest. */
#define TOGETHER 1.05

/* The end of the run of places from @first on that are of one host. */
static size_t end_of_host(const struct pmg_section *section, size_t first)
{
	size_t end = first + 1;

	while (end < section->n_places && section->places[end].host == section->places[first].host)
		end++;
	return end;
}

static bool joins_places(unsigned scope)
{
	return scope == PMG_SCOPE_HOST || pmg_is_shared_scope(scope);
}

/* Whether the section has counts of the CPU of this place. */
static bool covers_cpu(const struct pmg_section *section, const struct pmg_place *place)
{
	return place->kind == PMG_PLACE_CPU && (!pmg_is_region(section) || pmg_has_pairs(place));
}

static void add_host(const struct pmg_section *section, struct pmg_span span, unsigned scope,
		     struct domains *domains)
{
	const struct pmg_place *places = section->places;
	uint32_t index_of[WIRE_MAX_CPUS]; /* by id; only those of this host's places are set */

	for (size_t i = span.first; i < pmg_span_end(span) && joins_places(scope); i++)
		index_of[pmg_place_id(&places[i], scope)] = NO_DOMAIN;

	for (size_t i = span.first; i < pmg_span_end(span); i++) {
		uint32_t id = pmg_place_id(&places[i], scope);
		uint32_t index = joins_places(scope) ? index_of[id] : NO_DOMAIN;

		domains->of_place[i] = NO_DOMAIN;
		if (!pmg_place_has_scope(&places[i], scope))
			continue;
		if (index == NO_DOMAIN) {
			index = (uint32_t)domains->n++;
			domains->items[index] = (struct domain){ places[i].host, id, (uint32_t)i };
		}
		if (joins_places(scope))
			index_of[id] = index;
		if (pmg_has_pairs(&places[i]) &&
		    !pmg_has_pairs(&places[domains->items[index].place]))
			domains->items[index].place = (uint32_t)i;
		domains->of_place[i] = index;
	}
}

struct order {
	const struct pmg_place *places;
	const uint32_t *of_place;
};

static uint32_t domain_of(const struct order *order, const struct pmg_place *place)
{
	return order->of_place[place - order->places];
}

static int compare_domains(const void *left, const void *right, void *order)
{
	const struct pmg_place *const *a = left, *const *b = right;

	return PMG_COMPARE(domain_of(order, *a), domain_of(order, *b));
}

/*
 * The places of a replay have the time of the average run, and a rate should be over that of the
 * run that counted it. The readings tell that, unless the threads ran one after another.
 */
static bool readings_tell_time(const struct evaluation *ev, const struct pmg_place **places,
			       size_t n, double seconds)
{
	const double tolerance = 1.01;

	if (!ev->result->hosts[places[0]->host].n_runs)
		return false;
	for (size_t i = 0; i < n; i++)
		if (seconds <= tolerance * places[i]->seconds)
			return true;
	return false;
}

/* In a region, a domain's time is that in which any of its threads was in it. */
static void time_threads(struct evaluation *ev, unsigned scope, struct domains *domains)
{
	const struct pmg_section *region = ev->section;
	struct order order = { region->places, domains->of_place };
	const struct pmg_place **places;
	size_t n = 0;

	if (!PMG_ARENA_ARRAY(ev->arena, places, region->n_places))
		return;
	for (size_t i = 0; i < region->n_places; i++)
		if (pmg_has_pairs(&region->places[i]) && domains->of_place[i] != NO_DOMAIN)
			places[n++] = &region->places[i];
	qsort_r(places, n, sizeof(*places), compare_domains, &order);

	for (size_t first = 0, end = 0; first < n; first = end) {
		uint32_t index = domain_of(&order, places[first]);

		while (end < n && domain_of(&order, places[end]) == index)
			end++;
		if (scope == PMG_SCOPE_HOST)
			domains->items[index].seconds =
				pmg_time_on_host(&places[first], end - first);
		else
			domains->items[index].seconds =
				pmg_time_of_places(&places[first], end - first);
		ev->arena->out_of_memory |= isnan(domains->items[index].seconds);
		if (readings_tell_time(ev, &places[first], end - first,
				       domains->items[index].seconds))
			domains->items[index].seconds = 0;
	}
}

/*
 * The ranks of a host may have run one after another, each on counters of its own. But the passes
 * of a replay are runs of their own lengths, so where its ranks ran together only the readings tell
 * the time.
 */
static void time_hosts(const struct evaluation *ev, struct domains *domains)
{
	for (size_t i = 0; i < domains->n; i++) {
		const struct pmg_host *host = &ev->result->hosts[domains->items[i].host];
		bool ran_together = host->seconds <= TOGETHER * host->longest_rank_seconds;

		if (host->n_ranks > 1 && !(host->n_runs && ran_together))
			domains->items[i].seconds = host->seconds;
	}
}

const struct domains *pmg_domains_of(struct evaluation *ev, unsigned scope)
{
	const struct pmg_section *section = ev->section;
	struct domains *domains = &ev->domains[scope];

	if (domains->of_place)
		return domains;
	if (!PMG_ARENA_ARRAY(ev->arena, domains->items, section->n_places) ||
	    !PMG_ARENA_ARRAY(ev->arena, domains->of_place, section->n_places))
		return NULL;

	for (size_t first = 0, end; first < section->n_places; first = end) {
		end = end_of_host(section, first);
		add_host(section, (struct pmg_span){ first, end - first }, scope, domains);
	}
	if (pmg_is_region(section))
		time_threads(ev, scope, domains);
	else if (scope == PMG_SCOPE_HOST)
		time_hosts(ev, domains);
	return domains;
}

/* The other CPUs */

static enum pmg_activity_level activity_of(struct evaluation *ev, size_t first_place,
					   const struct pmg_host_cpu *cpu)
{
	const struct pmg_host *host = &ev->result->hosts[ev->section->places[first_place].host];
	const struct domains *hosts = &ev->domains[PMG_SCOPE_HOST];

	if (!pmg_is_region(ev->section))
		return pmg_cpu_in_run(host, cpu);
	return pmg_cpu_in_region(host, cpu, hosts->items[hosts->of_place[first_place]].seconds);
}

static void count_bystanders(struct evaluation *ev, struct pmg_span span, unsigned scope,
			     unsigned narrowest)
{
	const struct pmg_place *places = ev->section->places;
	const struct pmg_host *host = &ev->result->hosts[places[span.first].host];
	const struct domains *domains = &ev->domains[scope];
	struct wire_cpuset covered = { 0 }, entered = { 0 };
	uint32_t index_of[WIRE_MAX_CPUS]; /* by id; only those in @entered are set */

	for (size_t i = span.first; i < pmg_span_end(span); i++) {
		if (!covers_cpu(ev->section, &places[i]))
			continue;
		wire_cpuset_add(&covered, places[i].cpu.domain[narrowest]);
		wire_cpuset_add(&entered, places[i].cpu.domain[scope]);
		index_of[places[i].cpu.domain[scope]] = domains->of_place[i];
	}

	for (const struct pmg_host_cpu *cpu = host->cpus; cpu < host->cpus + host->n_cpus; cpu++) {
		uint32_t id = cpu->cpu.domain[scope];

		if (!wire_cpuset_has(&entered, id) ||
		    wire_cpuset_has(&covered, cpu->cpu.domain[narrowest]))
			continue;

		struct bystanders *bystanders = &domains->bystanders[narrowest][index_of[id]];
		enum pmg_activity_level level = activity_of(ev, span.first, cpu);
		if (level == PMG_CPU_BUSY)
			bystanders->n_busy++;
		else if (level == PMG_CPU_PERHAPS_BUSY)
			bystanders->n_perhaps_busy++;
	}
}

struct bystanders pmg_bystanders_of(struct evaluation *ev, unsigned scope, size_t domain,
				    unsigned narrowest)
{
	const struct pmg_section *section = ev->section;
	struct domains *domains = &ev->domains[scope];

	if (!pmg_is_hardware_scope(scope) || narrowest >= scope)
		return (struct bystanders){ 0 };
	if (domains->bystanders[narrowest])
		return domains->bystanders[narrowest][domain];
	if (!PMG_ARENA_ARRAY(ev->arena, domains->bystanders[narrowest], domains->n))
		return (struct bystanders){ 0 };

	for (size_t first = 0, end; first < section->n_places; first = end) {
		end = end_of_host(section, first);
		count_bystanders(ev, (struct pmg_span){ first, end - first }, scope, narrowest);
	}
	return domains->bystanders[narrowest][domain];
}

static void count_outside(struct evaluation *ev, struct pmg_span span)
{
	const struct pmg_place *places = ev->section->places;
	const struct pmg_host *host = &ev->result->hosts[places[span.first].host];
	struct host_doubts *doubts = &ev->doubts[places[span.first].host];
	struct wire_cpuset covered = { 0 };

	for (size_t i = span.first; i < pmg_span_end(span); i++)
		if (covers_cpu(ev->section, &places[i]))
			wire_cpuset_add(&covered, places[i].cpu.domain[PMG_SCOPE_CPU]);

	for (const struct pmg_host_cpu *cpu = host->cpus; cpu < host->cpus + host->n_cpus; cpu++) {
		if (wire_cpuset_has(&covered, cpu->cpu.domain[PMG_SCOPE_CPU]))
			doubts->n_covered++;
		else if (cpu->is_measured && activity_of(ev, span.first, cpu) == PMG_CPU_BUSY)
			doubts->n_outside++;
	}
}

/* A region's pairs are the program's own wherever they ran, so only a whole run can disagree. */
void pmg_find_doubts(struct evaluation *ev)
{
	const struct pmg_section *section = ev->section;

	for (size_t first = 0, end; first < section->n_places; first = end) {
		uint32_t host = section->places[first].host;

		end = end_of_host(section, first);
		if (pmg_is_region(section))
			count_outside(ev, (struct pmg_span){ first, end - first });
		else
			ev->doubts[host].disagreement =
				pmg_host_disagreement(&ev->result->hosts[host], ev->arena);
	}
}

/* Checking a section */

static uint64_t passes_of_box(const struct pmg_reading *first, const struct pmg_reading *end,
			      size_t *n)
{
	uint64_t passes = 0;

	for (*n = 0; first + *n < end && first[*n].column == first->column &&
		     first[*n].place == first->place && first[*n].instance == first->instance;
	     ++*n)
		passes |= PMG_BIT(first[*n].pass);
	return passes;
}

/* Moves @next past the readings of the column. */
static bool is_whole(const struct pmg_section *section, const struct domains *domains,
		     size_t column, const struct pmg_reading **next)
{
	const struct pmg_reading *end = section->readings + section->n_readings, *last = NULL;
	uint64_t last_passes = 0;
	size_t n_domains = 0, n;

	for (; *next < end && (*next)->column == column; *next += n) {
		const struct pmg_reading *box = *next;
		uint32_t domain = domains->of_place[box->place];
		uint64_t passes = passes_of_box(box, end, &n);

		if (domain == NO_DOMAIN || domains->items[domain].place != box->place ||
		    (size_t)__builtin_popcountll(passes) != n)
			return false;
		if (last && section->places[last->place].host == section->places[box->place].host &&
		    passes != last_passes)
			return false;
		if (!last || last->place != box->place)
			n_domains++;
		last = box;
		last_passes = passes;
	}
	return n_domains == domains->n;
}

int pmg_section_check(const struct pmg_result *result, const struct pmg_section *section)
{
	struct pmg_arena arena PMG_CLEANUP(pmg_arena_clear) = { 0 };
	struct evaluation ev = { result, result->schema, section, .arena = &arena };
	struct pmg_span groups = pmg_section_groups(result, section);
	const struct pmg_reading *next = section->readings;

	for (size_t g = groups.first; g < pmg_span_end(groups); g++) {
		struct pmg_span events = ev.schema->groups[g].events;

		for (size_t c = events.first; c < pmg_span_end(events); c++) {
			const struct domains *domains =
				pmg_domains_of(&ev, ev.schema->columns[c].scope);

			if (!domains)
				return -ENOMEM;
			if (!is_whole(section, domains, c, &next))
				return -EINVAL;
		}
	}
	return next == section->readings + section->n_readings ? 0 : -EINVAL;
}
