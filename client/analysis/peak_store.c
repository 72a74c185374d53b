#include "client/analysis/peak_store.h"

#include <ctype.h>
#include <math.h>
#include <unistd.h>

#include "client/base/lines.h"
#include "client/base/paths.h"
#include "client/events/vendor/store.h"

#define HEADER "pmugate-peaks 1"

enum field {
	NAME,
	VALUE,
	CPUS,
	CORES,
	L3S,
	NUMA_NODES,
	SOCKETS,
	N_FIELDS
};

struct pmg_shape pmg_shape_of(const struct pmg_host *host, bool of_all)
{
	struct wire_cpuset cores = { 0 }, l3s = { 0 }, numa_nodes = { 0 }, sockets = { 0 };

	for (size_t i = 0; i < host->n_cpus; i++) {
		const struct pmg_cpu *cpu = &host->cpus[i].cpu;

		if (!of_all && !host->cpus[i].is_measured)
			continue;
		wire_cpuset_add(&cores, cpu->domain[PMG_SCOPE_CORE]);
		wire_cpuset_add(&l3s, cpu->domain[PMG_SCOPE_L3]);
		wire_cpuset_add(&numa_nodes, cpu->node);
		wire_cpuset_add(&sockets, cpu->domain[PMG_SCOPE_SOCKET]);
	}
	return (struct pmg_shape){ wire_cpuset_count(&cores), wire_cpuset_count(&l3s),
				   wire_cpuset_count(&numa_nodes), wire_cpuset_count(&sockets) };
}

bool pmg_is_same_shape(struct pmg_shape a, struct pmg_shape b)
{
	return a.n_cores == b.n_cores && a.n_l3s == b.n_l3s && a.n_numa_nodes == b.n_numa_nodes &&
	       a.n_sockets == b.n_sockets;
}

bool pmg_host_of_machine(const struct pmg_machine *machine, struct pmg_host *host,
			 struct pmg_arena *arena)
{
	if (!pmg_host_make_cpus(host, machine->n_cpus, arena))
		return false;
	for (size_t i = 0; i < machine->n_cpus; i++)
		host->cpus[i].cpu = machine->cpus[i];
	return true;
}

/* A simulated node has a real brand, and must not share the peaks of a real one. */
static void name_store(struct pmg_peak_store *store, const char *source, const char *brand,
		       struct pmg_shape node)
{
	char words[64];
	size_t n = 0;

	for (const unsigned char *c = (const unsigned char *)brand; *c && n < sizeof(words); c++) {
		if (isalnum(*c))
			words[n++] = (char)tolower(*c);
		else if (n && words[n - 1] != '-')
			words[n++] = '-';
	}
	if (n && words[n - 1] == '-')
		n--;
	snprintf(store->name, sizeof(store->name), "%s%.*s-%zus-%zun-%zuc.peaks",
		 pmg_is_simulated(source) ? "simulated-" : "", (int)n, words, node.n_sockets,
		 node.n_numa_nodes, node.n_cores);
}

static bool parse_count(const char *text, size_t *count)
{
	char *end;

	*count = strtoul(text, &end, 10);
	return isdigit((unsigned char)*text) && !*end && *count > 0 && *count <= WIRE_MAX_CPUS;
}

static bool parse_peak(char *line, struct pmg_stored_peak *peak)
{
	char *fields[N_FIELDS], *end;

	for (size_t i = 0; i < N_FIELDS; i++) {
		fields[i] = strsep(&line, "\t");
		if (!fields[i])
			return false;
	}
	peak->id = 0;
	while (peak->id < PMG_N_PEAKS && strcmp(fields[NAME], pmg_peak_name(peak->id)) != 0)
		peak->id++;
	peak->cpus = fields[CPUS];
	peak->value = strtod(fields[VALUE], &end);
	if (line || peak->id == PMG_N_PEAKS || *end || !isfinite(peak->value) || peak->value <= 0)
		return false;
	if (!*peak->cpus || peak->cpus[strspn(peak->cpus, "0123456789,-")])
		return false;
	return parse_count(fields[CORES], &peak->shape.n_cores) &&
	       parse_count(fields[L3S], &peak->shape.n_l3s) &&
	       parse_count(fields[NUMA_NODES], &peak->shape.n_numa_nodes) &&
	       parse_count(fields[SOCKETS], &peak->shape.n_sockets);
}

static int damaged(const char *path, size_t line, const char *cause, struct pmg_error *err)
{
	return pmg_fail(err, -EINVAL, "%s:%zu: %s; run `pmugate peaks` again, or remove the file",
			path, line, cause);
}

static int parse(struct pmg_peak_store *store, char *text, const char *path, struct pmg_error *err)
{
	char *rest = text + pmg_byte_order_mark(text, strlen(text));
	char *line = pmg_next_line(&rest);

	if (!line || strcmp(line, HEADER) != 0)
		return damaged(path, 1, "not a list of peaks in this version's format", err);
	for (size_t number = 2; (line = pmg_next_line(&rest)); number++) {
		struct pmg_stored_peak peak;

		if (!line[strspn(line, " \t")])
			continue;
		if (!parse_peak(line, &peak))
			return damaged(path, number, "this peak is damaged", err);
		if (!pmg_peak_store_put(store, peak))
			return pmg_no_memory(err);
	}
	return 0;
}

/* Returns 1, or 0 if @folder has no such file. */
static int read_from(struct pmg_peak_store *store, const char *folder, struct pmg_error *err)
{
	char path[PATH_MAX + NAME_MAX + 1];
	char *text PMG_AUTO_FREE = NULL;
	size_t size = 0;

	snprintf(path, sizeof(path), "%s/%s", folder, store->name);
	FILE *file = fopen(path, "re");
	/* After su or sudo, HOME may be somebody else's. */
	if (!file && (errno == ENOENT || errno == ENOTDIR || access(folder, X_OK) < 0))
		return 0;
	if (!file)
		return pmg_cannot_read(err, path);

	ssize_t length = getdelim(&text, &size, '\0', file);
	int r = length < 0 && !feof(file) ? pmg_cannot_read(err, path) : 0;
	fclose(file);
	if (r < 0)
		return r;
	if (length < 0)
		return damaged(path, 1, "it is empty", err);
	r = parse(store, text, path, err);
	return r < 0 ? r : 1;
}

int pmg_peak_store_read(struct pmg_peak_store *store, const char *source, const char *brand,
			const struct pmg_host *host, struct pmg_error *err)
{
	char user[PATH_MAX];

	name_store(store, source, brand, pmg_shape_of(host, true));
	int r = pmg_user_data_dir(user) ? read_from(store, user, err) : 0;
	if (r == 0)
		r = read_from(store, pmg_data_dir(), err);
	if (r >= 0)
		return 0;
	store->n = 0;
	return r;
}

bool pmg_peak_store_put(struct pmg_peak_store *store, struct pmg_stored_peak peak)
{
	struct pmg_stored_peak *slot = NULL;

	for (size_t i = 0; i < store->n; i++)
		if (store->peaks[i].id == peak.id &&
		    pmg_is_same_shape(store->peaks[i].shape, peak.shape))
			slot = &store->peaks[i];
	if (!slot)
		slot = PMG_APPEND(store->peaks, store->n);
	if (!slot)
		return false;
	*slot = peak;
	slot->cpus = pmg_arena_text(&store->arena, peak.cpus);
	return !store->arena.out_of_memory;
}

void pmg_peak_store_write(const struct pmg_peak_store *store, FILE *out)
{
	fputs(HEADER "\n", out);
	for (size_t i = 0; i < store->n; i++) {
		const struct pmg_stored_peak *peak = &store->peaks[i];

		fprintf(out, "%s\t%.6g\t%s\t%zu\t%zu\t%zu\t%zu\n", pmg_peak_name(peak->id),
			peak->value, peak->cpus, peak->shape.n_cores, peak->shape.n_l3s,
			peak->shape.n_numa_nodes, peak->shape.n_sockets);
	}
}

void pmg_peak_store_clear(struct pmg_peak_store *store)
{
	free(store->peaks);
	pmg_arena_clear(&store->arena);
}
