#include "client/regions/layout.h"

#include <string.h>

#include "arch/counting/totals.h"

static void *at(const struct pmg_layout *layout, size_t offset)
{
	return (char *)layout->image + offset;
}

static struct pmg_area_view *view_at(const struct pmg_layout *layout, size_t pass, uint32_t cpu)
{
	struct pmg_area_view *views = at(layout, layout->image->views);

	return &views[pass * layout->image->n_cpus + cpu];
}

const struct pmg_area_view *pmg_layout_view(const struct pmg_layout *layout, size_t pass,
					    uint32_t cpu)
{
	static const struct pmg_area_view unmeasured;

	return cpu < layout->image->n_cpus ? view_at(layout, pass, cpu) : &unmeasured;
}

/* Groups have events in common, and a counter is read only once for all of them. */
static size_t find_alias(const struct pmg_layout *layout, size_t index)
{
	const struct pmg_layout_event *own = &layout->events[index], *other = layout->events;

	while (!pmg_layout_in_pass(layout, other->group, own->group) || other->unit != own->unit ||
	       other->event->instance != own->event->instance ||
	       !pmg_setting_equal(&other->counted->setting, &own->counted->setting))
		other++;
	return (size_t)(other - layout->events);
}

/* Readings come by event and domain, and every event has some. */
static void list_events(struct pmg_layout *layout)
{
	const struct pmg_lease *lease = layout->lease;
	const struct pmg_schema *schema = layout->first->schema;
	const struct pmg_section *run = &layout->first->run;
	size_t i = 0, n_starts = 0;

	for (size_t e = 0; e < layout->n_events; e++) {
		size_t group = schema->columns[e].group;
		const struct pmg_event *event =
			&lease->groups[group]->events.items[e - schema->groups[group].events.first];

		layout->events[e] = (struct pmg_layout_event){
			.event = event,
			.counted = lease->plan.entries[lease->plan.events[e].first].event,
			.unit = pmg_lease_unit(lease, event),
			.group = group,
			.first_start = n_starts,
		};
		layout->events[e].alias = find_alias(layout, e);
		for (size_t first = i; i < run->n_readings && run->readings[i].column == e; i++) {
			if (i == first || run->readings[i].place != run->readings[i - 1].place)
				layout->starts[n_starts++] = i;
			layout->columns[i] = PMG_NO_COLUMN;
		}
	}
	layout->starts[n_starts] = i;
}

/* Under the perf source, the events' codes end the image. */
static uint32_t code_offset(const struct pmg_layout *layout, size_t event)
{
	return (uint32_t)(layout->image->first_block -
			  (layout->n_events - event) * sizeof(struct pmg_perf_code));
}

/* The columns of one domain in one pass. */
struct part {
	size_t pass, domain;
	enum pmg_scope scope;
	struct pmg_area_column *columns;
	uint32_t n;
};

/* What rdpmc or rdpru takes to read the count; or -1 if only the daemon can. */
static int64_t instruction_index(const struct pmg_unit *unit, const struct pmg_reading *reading,
				 bool by_rdpru)
{
	const struct pmg_bank *bank = pmg_bank_of(unit, reading->counter);

	if (by_rdpru)
		return bank->rdpmc + (reading->counter - bank->first);
	if (bank->has_shares && !reading->is_plain_slots)
		return -1;
	return pmg_counter_rdpmc(unit, reading->counter);
}

/* Perf has left its counters to the threads, so only an event that it refused has none. */
static bool has_counter(const struct pmg_layout *layout, const struct pmg_reading *reading)
{
	if (layout->lease->replay_run && reading->pass) /* another run counts it */
		return false;
	if (layout->image->path == PMG_PATH_THREAD && reading->fault == PMG_FAULT_HELD)
		return true;
	/* Before the command starts, the channel that stands for another has counted nothing. */
	return reading->status == PMG_OK || reading->fault == PMG_FAULT_OTHER_CHANNEL;
}

/* A wider domain is read by rdpmc only if that saves asking the daemon for it. */
static bool rdpmc_reaches_all(const struct pmg_layout *layout, const struct part *part)
{
	for (size_t i = 0; i < part->n; i++)
		if (!layout->events[part->columns[i].event].unit->banks->has_rdpmc)
			return false;
	return part->n > 0 && part->n <= PMG_AREA_MAX_SHARED_RDPMC;
}

/* With @by_rdpmc only those that it or rdpru reaches; else all that are left. */
static void add_columns(struct pmg_layout *layout, struct part *part, bool by_rdpmc)
{
	for (size_t e = 0; e < layout->n_events; e++) {
		const struct pmg_layout_event *event = &layout->events[e];
		const struct pmg_column_event *kind = &layout->first->schema->columns[e].event;
		if (event->unit->scope != part->scope ||
		    !pmg_layout_in_pass(layout, event->group, part->pass))
			continue;

		struct pmg_span own = pmg_layout_readings(layout, e, part->domain);
		struct pmg_span alias = pmg_layout_readings(layout, event->alias, part->domain);
		for (size_t i = 0; i < own.n && own.n == alias.n; i++) {
			const struct pmg_reading *reading =
				&layout->first->run.readings[own.first + i];
			int *column = &layout->columns[own.first + i];
			if (event->alias != e)
				*column = layout->columns[alias.first + i];
			if (event->alias != e || !has_counter(layout, reading) ||
			    *column != PMG_NO_COLUMN)
				continue;

			if (layout->image->path == PMG_PATH_THREAD) {
				*column = (int)part->n;
				part->columns[part->n++] =
					(struct pmg_area_column){ .rdpmc = code_offset(layout, e),
								  .event = (uint16_t)e };
				continue;
			}
			const struct pmg_bank *bank = pmg_bank_of(event->unit, reading->counter);
			bool by_rdpru = by_rdpmc && layout->has_rdpru && bank->has_rdpru;
			int64_t index = instruction_index(event->unit, reading, by_rdpru);
			if (by_rdpmc && (index < 0 || part->n == PMG_AREA_MAX_RDPMC))
				continue;
			*column = (int)part->n;
			part->columns[part->n++] = (struct pmg_area_column){
				.scale = reading->scale,
				.rdpmc = index < 0 ? 0 : (uint32_t)index,
				.event = (uint16_t)e,
				.instance = reading->instance,
				.bits = (uint8_t)pmg_unbroken_bits(bank),
				.of_core = event->unit->id == PMG_UNIT_CORE,
				.plain_slots = reading->is_plain_slots,
				.by_rdpru = by_rdpru,
				.level = kind->is_level,
				.peak = kind->is_peak,
			};
		}
	}
}

/* A domain's first CPU makes its part, and the others copy it. Returns the next free offset. */
static size_t add_view(struct pmg_layout *layout, size_t pass, const struct pmg_cpu *cpu,
		       size_t offset)
{
	const struct pmg_selection *selection = layout->lease->selection;
	struct pmg_area_view *view = view_at(layout, pass, cpu->domain[PMG_SCOPE_CPU]);
	bool has_rdpmc =
		layout->image->path != PMG_PATH_SOCKET && layout->image->path != PMG_PATH_THREAD;

	view->measured = 1;
	for (enum pmg_scope scope = 0; scope < PMG_N_SCOPES; scope++) {
		size_t domain = (size_t)pmg_selection_find(selection, scope, cpu->domain[scope]);
		const struct pmg_cpu *first = selection->domains[scope][domain].cpu;
		if (first != cpu) {
			view->parts[scope] =
				view_at(layout, pass, first->domain[PMG_SCOPE_CPU])->parts[scope];
			continue;
		}

		struct part part = { pass, domain, scope, at(layout, offset) };
		if (scope == PMG_SCOPE_CPU && has_rdpmc) {
			add_columns(layout, &part, true);
			view->n_rdpmc = part.n;
		}
		add_columns(layout, &part, false);
		view->parts[scope] =
			(struct pmg_area_part){ (uint32_t)offset, part.n, cpu->domain[scope] };
		if (scope != PMG_SCOPE_CPU && has_rdpmc)
			view->parts[scope].by_rdpmc = rdpmc_reaches_all(layout, &part);
		offset += part.n * sizeof(*part.columns);
	}
	return offset;
}

static size_t aligned(size_t size)
{
	return (size + 63) & ~(size_t)63;
}

/* After the header come the events, their names, the views and the columns. */
static int make_image(struct pmg_layout *layout, enum pmg_path path)
{
	const struct pmg_lease *lease = layout->lease;
	const struct pmg_selection *selection = lease->selection;
	size_t n_passes = lease->has_passes ? lease->n_groups : 1, n_cpus = 0;
	size_t names = sizeof(struct pmg_area) + lease->n_events * sizeof(struct pmg_area_event);
	size_t views = names;

	for (size_t i = 0; i < selection->n_domains[PMG_SCOPE_CPU]; i++)
		if (pmg_selection_id(selection, PMG_SCOPE_CPU, i) >= n_cpus)
			n_cpus = pmg_selection_id(selection, PMG_SCOPE_CPU, i) + 1;
	for (size_t e = 0; e < layout->n_events; e++)
		views += strlen(layout->events[e].event->name) + 1;
	views = aligned(views);
	size_t columns = aligned(views + n_passes * n_cpus * sizeof(struct pmg_area_view));
	size_t codes = path == PMG_PATH_THREAD ? layout->n_events : 0;
	size_t size =
		aligned(columns + layout->first->run.n_readings * sizeof(struct pmg_area_column) +
			codes * sizeof(struct pmg_perf_code));

	struct pmg_area *image = layout->image = aligned_alloc(64, size);
	if (!image)
		return -ENOMEM;
	memset(image, 0, size);
	image->version = PMG_AREA_VERSION;
	image->path = path;
	image->n_groups = (uint32_t)lease->n_groups;
	image->n_events = (uint32_t)lease->n_events;
	image->n_passes = (uint32_t)n_passes;
	image->n_cpus = (uint32_t)n_cpus;
	image->events = sizeof(*image);
	image->views = (uint32_t)views;
	image->end = image->first_block = (uint32_t)size;

	struct pmg_area_event *events = at(layout, image->events);
	for (size_t e = 0; e < layout->n_events; e++) {
		const struct pmg_layout_event *event = &layout->events[e];
		size_t length = strlen(event->event->name) + 1;
		events[e] = (struct pmg_area_event){ (uint32_t)names, (uint16_t)event->group,
						     (uint16_t)event->alias,
						     lease->plan.events[e].is_estimate };
		memcpy(at(layout, names), event->event->name, length);
		names += length;
	}
	for (size_t pass = 0; pass < n_passes; pass++)
		for (size_t i = 0; i < selection->n_domains[PMG_SCOPE_CPU]; i++)
			columns = add_view(layout, pass, selection->domains[PMG_SCOPE_CPU][i].cpu,
					   columns);
	return 0;
}

static int lay_out(struct pmg_layout *layout, enum pmg_path path)
{
	layout->events = calloc(layout->n_events, sizeof(*layout->events));
	layout->starts = calloc(layout->first->run.n_readings + 1, sizeof(*layout->starts));
	layout->columns = calloc(layout->first->run.n_readings, sizeof(*layout->columns));
	if (!layout->events || !layout->starts || !layout->columns)
		return -ENOMEM;
	list_events(layout);
	return make_image(layout, path);
}

static void add_perf_codes(struct pmg_layout *layout, const struct pmg_perf *perf)
{
	for (size_t e = 0; e < layout->n_events; e++)
		memcpy(at(layout, code_offset(layout, e)), &perf->counters[e].code,
		       sizeof(struct pmg_perf_code));
}

static int add_token(struct pmg_layout *layout, const struct pmg_reply *grant,
		     struct pmg_error *err)
{
	struct wire_lease granted;

	if (!grant->sections[WIRE_LEASE].count)
		return pmg_malformed(err, "no lease");
	pmg_reply_record(grant, WIRE_LEASE, 0, &granted);
	memcpy(layout->image->token, granted.token, sizeof(granted.token));
	return 0;
}

int pmg_layout_make(struct pmg_layout *layout, struct pmg_session *session,
		    const struct pmg_route *route, struct pmg_error *err)
{
	const struct pmg_perf *perf = pmg_session_perf(session);
	const struct pmg_lease *lease = pmg_session_lease(session);

	*layout = (struct pmg_layout){ .lease = lease,
				       .has_rdpru = route->has_rdpru,
				       .n_events = lease->n_events };
	int r = pmg_session_granted(session, &layout->first, err);
	if (r < 0)
		return r;
	if (lay_out(layout, route->path) < 0)
		return pmg_no_memory(err);

	memcpy(layout->image->lock, route->lock, sizeof(route->lock));
	if (!perf)
		return add_token(layout, pmg_session_grant(session), err);
	add_perf_codes(layout, perf);
	return 0;
}

void pmg_layout_clear(struct pmg_layout *layout)
{
	pmg_result_free(layout->first);
	free(layout->events);
	free(layout->starts);
	free(layout->columns);
	free(layout->image);
	*layout = (struct pmg_layout){ 0 };
}
