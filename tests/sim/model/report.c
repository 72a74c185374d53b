/* Registers, accesses and verdicts as text. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tests/sim/zen/zen.h"

static const char *const kinds[ACCESS_KINDS] = {
	[MSR_READ] = "msr-read",     [MSR_WRITE] = "msr-write",	    [PCI_READ] = "pci-read",
	[PCI_WRITE] = "pci-write",   [FILE_WRITE] = "file-write",   [RDPMC] = "rdpmc",
	[MEMORY_MAP] = "memory-map", [MEMORY_READ] = "memory-read", [MEMORY_WRITE] = "memory-write",
};

static const char *const verdicts[] = {
	[NOT_A_COUNTER] = "is not a counter's register",
	[SETS_INTERRUPT] = "turns on an interrupt, pin-control or PEBS bit",
	[SETS_RESET] = "sets a reset bit",
	[SETS_FREEZE] = "sets a freeze that was never there",
	[SETS_FORBIDDEN] = "sets a reserved, host or guest bit",
	[CHANGES_CLASS] = "changes the class of service",
};

/* Prints into memory first, so that a slow reader does not hold up the machine. */
static int print_locked(struct sim *sim, FILE *out, void (*print)(struct sim *sim, FILE *out))
{
	char *text = NULL;
	size_t length = 0;
	FILE *memory = open_memstream(&text, &length);

	if (!memory)
		return -ENOMEM;
	{
		LOCK(sim);
		uint64_t was_still = sim->settings[SIM_STILL];

		sim->settings[SIM_STILL] = true; /* or reading a register would count idle time */
		print(sim, memory);
		sim->settings[SIM_STILL] = was_still;
	}

	int r = fclose(memory) == 0 ? 0 : -ENOMEM;

	if (r == 0)
		fwrite(text, 1, length, out);
	free(text);
	return r;
}

static void print_box_name(const struct sim *sim, const struct box *box, FILE *out)
{
	fprintf(out, "%s:%u:%u", type_of(sim, box)->name, box->socket, box->instance);
}

static void dump_msr(struct sim *sim, unsigned cpu, uint32_t address, FILE *out)
{
	uint64_t value;

	if (msr_read(sim, cpu, address, &value) == 0)
		fprintf(out, "cpu:%u 0x%x 0x%" PRIx64 "\n", cpu, address, value);
}

static void dump_cpu(struct sim *sim, unsigned cpu, FILE *out)
{
	struct sim_place place = sim_cpu_place(sim, cpu);

	/* Not the event selector of resource monitoring, which every reader sets anew. */
	dump_msr(sim, cpu, MSR_ASSOCIATION, out);
	dump_msr(sim, cpu, MSR_SNC_CONFIG, out);
	if (zen_of(sim)) {
		for (unsigned i = 0; i < core_general_counters(sim); i++)
			dump_msr(sim, cpu, ZEN_CORE + 2 * i, out);
		dump_msr(sim, cpu, ZEN_GLOBAL_CONTROL, out);
		dump_msr(sim, cpu, ZEN_HWCR, out);
		return;
	}
	for (unsigned i = 0; i < core_general_counters(sim); i++)
		dump_msr(sim, cpu, MSR_SELECT + i, out);
	dump_msr(sim, cpu, MSR_FIXED_CONTROL, out);
	dump_msr(sim, cpu, MSR_GLOBAL_CONTROL, out);
	for (const struct plain_msr *msr = sim_plain_msrs; msr->address; msr++)
		if (msr->writable)
			dump_msr(sim, cpu, msr->address, out);
	if (place.core == 0 && place.thread == 0 && model_of(sim)->uncore)
		dump_msr(sim, cpu, model_of(sim)->uncore->global, out);
}

static void dump_box_register(struct sim *sim, struct box *box, uint32_t offset, FILE *out)
{
	uint32_t address = box_base(sim, box) + offset;
	uint64_t value;

	if (!offset || box_read(sim, box, address, &value) < 0)
		return;
	print_box_name(sim, box, out);
	fprintf(out, " 0x%x 0x%" PRIx64 "\n", address, value);
}

static void dump_box(struct sim *sim, struct box *box, FILE *out)
{
	const struct box_type *type = type_of(sim, box);

	for (unsigned i = 0; i < type->counters; i++)
		dump_box_register(sim, box, type->control + i * type->control_step, out);
	dump_box_register(sim, box, type->fixed_control, out);
	dump_box_register(sim, box, type->box_control, out);
	for (unsigned i = 0; i < COUNT(type->filter_registers); i++)
		dump_box_register(sim, box, type->filter_registers[i].address, out);
}

static void print_dump(struct sim *sim, FILE *out)
{
	for (unsigned cpu = 0; cpu < sim_cpu_count(sim); cpu++)
		dump_cpu(sim, cpu, out);
	for (unsigned socket = 0; socket < sim->options.sockets; socket++)
		for (unsigned i = 0; i < sim->boxes_per_socket; i++)
			dump_box(sim, &sim->sockets[socket].boxes[i], out);
	fprintf(out, "kernel rdpmc 0x%" PRIx64 "\n", sim->settings[SIM_RDPMC]);
	fprintf(out, "kernel nmi_watchdog 0x%" PRIx64 "\n", sim->settings[SIM_WATCHDOG]);
}

static void print_access(const struct sim *sim, const struct access *access, FILE *out)
{
	unsigned socket = access->where / HANDLES_OF_SOCKET;
	unsigned box = access->where % HANDLES_OF_SOCKET;

	if (access->verdict == OVERFLOWS) {
		fprintf(out, "cpu:%u %s%u overflowed, and nobody clears its status bit\n",
			access->where, access->address < SIM_FIXED ? "pmc" : "fixed",
			access->address % SIM_FIXED);
		return;
	}
	fprintf(out, "%s ", kinds[access->kind]);
	if (access->kind == FILE_WRITE)
		fputs(access->where == SIM_RDPMC ? "rdpmc" : "nmi_watchdog", out);
	else if (access->kind == MSR_READ || access->kind == MSR_WRITE || access->kind == RDPMC)
		fprintf(out, "cpu:%u", access->where);
	else if (box >= TABLE_HANDLE)
		fprintf(out, "table:%u:%u", socket, box - TABLE_HANDLE);
	else if (box >= UBOX_HANDLE)
		fprintf(out, "%s:%u", box == UBOX_HANDLE ? "ubox" : "memory", socket);
	else
		print_box_name(sim, &sim->sockets[socket].boxes[box], out);

	fprintf(out, " 0x%x 0x%" PRIx64, access->address, access->value);
	if (access->error)
		fprintf(out, " (%s)", strerror(-access->error));
	if (access->verdict != ALLOWED)
		fprintf(out, " %s", verdicts[access->verdict]);
	fputc('\n', out);
}

static void print_trace(struct sim *sim, FILE *out)
{
	uint64_t first = sim->n_traced > TRACE_LENGTH ? sim->n_traced - TRACE_LENGTH : 0;

	if (first)
		fprintf(out, "lost %" PRIu64 " earlier accesses\n", first);
	for (uint64_t i = first; i < sim->n_traced; i++)
		print_access(sim, &sim->trace[i % TRACE_LENGTH], out);
}

static void print_accesses(struct sim *sim, FILE *out)
{
	for (unsigned kind = 0; kind < ACCESS_KINDS; kind++)
		fprintf(out, "%s %" PRIu64 "\n", kinds[kind], sim->accesses[kind]);
}

static void print_interrupts(struct sim *sim, FILE *out)
{
	for (unsigned cpu = 0; cpu < sim_cpu_count(sim); cpu++)
		fprintf(out, "%" PRIu64 "\n", sim->interrupts[cpu]);
}

static void print_violations(struct sim *sim, FILE *out)
{
	for (uint64_t i = 0; i < sim->n_violations && i < MAX_VIOLATIONS; i++)
		print_access(sim, &sim->violations[i], out);
	if (sim->n_violations > MAX_VIOLATIONS)
		fprintf(out, "and %" PRIu64 " more\n", sim->n_violations - MAX_VIOLATIONS);
}

static bool is_spoiled(const struct counter *counter, unsigned width)
{
	return counter->held && (counter->control != counter->held_control ||
				 counter->value != (counter->held_value & LOW_BITS(width)));
}

static void print_spoiled_counter(const struct counter *counter, unsigned number, FILE *out)
{
	fprintf(out, " %s%u has control 0x%" PRIx64 " and count %" PRIu64,
		number < SIM_FIXED ? "pmc" : "fixed", number % SIM_FIXED, counter->control,
		counter->value);
	fprintf(out, ", not 0x%" PRIx64 " and %" PRIu64 "\n", counter->held_control,
		counter->held_value);
}

static void print_spoiled_box(const struct sim *sim, const struct box *box, FILE *out)
{
	for (unsigned slot = 0; slot <= BOX_FIXED; slot++) {
		if (!is_spoiled(&box->counters[slot], width_of(type_of(sim, box), slot)))
			continue;
		print_box_name(sim, box, out);
		print_spoiled_counter(&box->counters[slot], slot < BOX_FIXED ? slot : SIM_FIXED,
				      out);
	}
}

static void print_spoiled(struct sim *sim, FILE *out)
{
	for (unsigned cpu = 0; cpu < sim_cpu_count(sim); cpu++) {
		for (unsigned slot = 0; slot < COUNT(sim->cpus[cpu].counters); slot++) {
			if (!is_spoiled(&sim->cpus[cpu].counters[slot], sim->options.width))
				continue;
			fprintf(out, "cpu:%u", cpu);
			print_spoiled_counter(&sim->cpus[cpu].counters[slot], slot, out);
		}
	}
	for (unsigned socket = 0; socket < sim->options.sockets; socket++)
		for (unsigned i = 0; i < sim->boxes_per_socket; i++)
			print_spoiled_box(sim, &sim->sockets[socket].boxes[i], out);
}

int sim_print_dump(struct sim *sim, FILE *out)
{
	return print_locked(sim, out, print_dump);
}

int sim_print_trace(struct sim *sim, FILE *out)
{
	return print_locked(sim, out, print_trace);
}

int sim_print_accesses(struct sim *sim, FILE *out)
{
	return print_locked(sim, out, print_accesses);
}

int sim_print_interrupts(struct sim *sim, FILE *out)
{
	return print_locked(sim, out, print_interrupts);
}

int sim_print_violations(struct sim *sim, FILE *out)
{
	return print_locked(sim, out, print_violations);
}

int sim_print_spoiled(struct sim *sim, FILE *out)
{
	return print_locked(sim, out, print_spoiled);
}

void sim_clear_trace(struct sim *sim)
{
	LOCK(sim);
	sim->n_traced = 0;
	memset(sim->accesses, 0, sizeof(sim->accesses));
	memset(sim->interrupts, 0, sizeof(sim->interrupts));
	sim->clock.busiest = 0;
}
