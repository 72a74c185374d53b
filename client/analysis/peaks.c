#include "client/analysis/peaks.h"

#include "arch/peaks.h"
#include "client/analysis/channels.h"
#include "client/analysis/peak_store.h"
#include "client/result/repeats.h"

#define BYTES_PER_TRANSFER 8

const char *pmg_peak_name(enum pmg_peak_id id)
{
	static const char *const names[PMG_N_PEAKS] = {
		[PMG_PEAK_MEMORY] = "memory", [PMG_PEAK_L3] = "l3", [PMG_PEAK_L2] = "l2",
		[PMG_PEAK_L1] = "l1",	      [PMG_PEAK_DP] = "dp", [PMG_PEAK_SP] = "sp",
	};

	return names[id];
}

const char *pmg_peak_unit(enum pmg_peak_id id)
{
	return id == PMG_PEAK_DP || id == PMG_PEAK_SP ? "GFLOP/s" : "GBytes/s";
}

static const char *plural(size_t n)
{
	return n == 1 ? "" : "s";
}

/* The cores and sockets that were measured, on all hosts. */
static struct pmg_shape measured_shape(const struct pmg_result *result)
{
	if (result->job)
		return (struct pmg_shape){ .n_cores = result->job->n_cores,
					   .n_sockets = result->job->n_sockets };
	return pmg_shape_of(result->hosts, false);
}

static bool has_whole_sockets(struct pmg_shape shape, struct pmg_shape node)
{
	return shape.n_cores * node.n_sockets >= node.n_cores * shape.n_sockets;
}

/* Nominal ceilings */

static void set_nominal_memory(const struct pmg_result *result, const struct pmg_peak *sheet,
			       struct pmg_ceiling *ceiling)
{
	struct pmg_shape shape = measured_shape(result);
	size_t n_channels = shape.n_sockets * sheet->channels;
	size_t n_live = pmg_live_channels(result);

	if (n_live && n_live < n_channels) {
		n_channels = n_live;
		snprintf(ceiling->origin, sizeof(ceiling->origin),
			 "%zu live channel%s × %u MT/s × %d bytes", n_live, plural(n_live),
			 sheet->megatransfers, BYTES_PER_TRANSFER);
	} else {
		snprintf(ceiling->origin, sizeof(ceiling->origin),
			 "%zu socket%s × %u channels × %u MT/s × %d bytes", shape.n_sockets,
			 plural(shape.n_sockets), sheet->channels, sheet->megatransfers,
			 BYTES_PER_TRANSFER);
	}
	ceiling->value = (double)n_channels * sheet->megatransfers * BYTES_PER_TRANSFER / 1e3;
	ceiling->is_of_sockets = !has_whole_sockets(shape, pmg_shape_of(result->hosts, true));
}

static void set_nominal_flops(const struct pmg_result *result, unsigned per_cycle,
			      struct pmg_ceiling *ceiling)
{
	size_t n_cores = measured_shape(result).n_cores;
	double ghz = (double)result->base_hz / 1e9;

	ceiling->value = (double)n_cores * ghz * per_cycle;
	snprintf(ceiling->origin, sizeof(ceiling->origin),
		 "%zu core%s × %.3g GHz × %u operations a cycle", n_cores, plural(n_cores), ghz,
		 per_cycle);
}

static void set_nominal(const struct pmg_result *result, struct pmg_ceilings *ceilings)
{
	for (size_t i = 0; i < PMG_COUNT(pmg_peaks); i++) {
		const struct pmg_peak *sheet = &pmg_peaks[i];

		if (strcmp(sheet->arch, result->arch) != 0)
			continue;
		set_nominal_memory(result, sheet, &ceilings->of[PMG_PEAK_MEMORY]);
		set_nominal_flops(result, sheet->flops, &ceilings->of[PMG_PEAK_DP]);
		set_nominal_flops(result, 2 * sheet->flops, &ceilings->of[PMG_PEAK_SP]);
	}
}

/* Measured ceilings */

/*
 * A peak holds for CPUs of its own shape. One that was measured on whole sockets also holds in
 * part: memory for each socket, and the others for each core. The value is 0 if none holds.
 */
static struct pmg_ceiling find_measured(const struct pmg_peak_store *store, enum pmg_peak_id id,
					const struct pmg_host *host)
{
	struct pmg_shape shape = pmg_shape_of(host, false), node = pmg_shape_of(host, true);
	struct pmg_ceiling ceiling = { .is_measured = true };

	for (size_t i = 0; i < store->n; i++) {
		const struct pmg_stored_peak *peak = &store->peaks[i];

		if (peak->id != id)
			continue;
		if (pmg_is_same_shape(peak->shape, shape)) {
			ceiling.value = peak->value;
			ceiling.is_of_sockets = false;
			snprintf(ceiling.origin, sizeof(ceiling.origin), "measured on CPUs %.64s",
				 peak->cpus);
			break;
		}
		if (!has_whole_sockets(peak->shape, node))
			continue;

		bool is_shared = id == PMG_PEAK_MEMORY;
		size_t part = is_shared ? shape.n_sockets : shape.n_cores;
		size_t whole = is_shared ? peak->shape.n_sockets : peak->shape.n_cores;

		ceiling.value = peak->value * (double)part / (double)whole;
		ceiling.is_of_sockets = is_shared && !has_whole_sockets(shape, node);
		snprintf(ceiling.origin, sizeof(ceiling.origin),
			 "measured on CPUs %.64s, and taken for %zu %s%s", peak->cpus, part,
			 is_shared ? "socket" : "core", plural(part));
	}
	return ceiling;
}

/* A job has a measured ceiling only if each of its hosts has one. */
static int set_measured(const struct pmg_result *result, struct pmg_ceilings *ceilings,
			struct pmg_error *err)
{
	struct pmg_ceilings sums = { 0 };
	bool is_lacking[PMG_N_PEAKS] = { 0 };

	for (size_t h = 0; h < result->n_hosts; h++) {
		const struct pmg_host *host = &result->hosts[h];
		struct pmg_peak_store store PMG_CLEANUP(pmg_peak_store_clear) = { 0 };

		if (!pmg_shape_of(host, false).n_cores)
			continue;
		int r = pmg_peak_store_read(&store, result->source, result->brand, host, err);
		if (r < 0)
			return r;
		for (enum pmg_peak_id id = 0; id < PMG_N_PEAKS; id++) {
			struct pmg_ceiling ceiling = find_measured(&store, id, host);

			is_lacking[id] |= ceiling.value <= 0;
			if (sums.of[id].value > 0)
				strcpy(ceiling.origin, "measured for this kind of node");
			ceiling.value += sums.of[id].value;
			ceiling.is_of_sockets |= sums.of[id].is_of_sockets;
			sums.of[id] = ceiling;
		}
	}
	for (enum pmg_peak_id id = 0; id < PMG_N_PEAKS; id++)
		if (sums.of[id].value > 0 && !is_lacking[id])
			ceilings->of[id] = sums.of[id];
	return 0;
}

int pmg_ceilings_of(const struct pmg_result *result, struct pmg_ceilings *ceilings,
		    struct pmg_error *err)
{
	*ceilings = (struct pmg_ceilings){ 0 };
	if (!result->n_hosts || pmg_result_follows_threads(result))
		return 0;
	if (result->repeats)
		result = result->repeats->runs[0];
	set_nominal(result, ceilings);
	return set_measured(result, ceilings, err);
}

int pmg_peaks_check(const struct pmg_machine *machine, struct pmg_error *err)
{
	struct pmg_peak_store store PMG_CLEANUP(pmg_peak_store_clear) = { 0 };
	struct pmg_host host = { 0 };

	if (!pmg_host_of_machine(machine, &host, &store.arena))
		return pmg_no_memory(err);
	return pmg_peak_store_read(&store, machine->source, machine->pmu.brand, &host, err);
}
