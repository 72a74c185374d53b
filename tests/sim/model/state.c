/* The shared file, its lock, and the machine's topology. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/sim/zen/zen.h"

#define ZEN_OTHER_BOXES 14	       /* fabrics, channels and the package */
#define MAGIC UINT64_C(0x6d6973756d70) /* "pmusim" */

static int find_model(const char *name)
{
	for (int i = 0; sim_models[i].name; i++)
		if (strcmp(sim_models[i].name, name) == 0)
			return i;
	return -EINVAL;
}

static bool options_are_valid(const struct sim_options *o)
{
	return o->sockets >= 1 && o->sockets <= SIM_MAX_SOCKETS && o->threads >= 1 &&
	       o->threads <= 2 && o->cores >= 1 &&
	       o->cores <= SIM_MAX_CPUS / o->sockets / o->threads && o->tables <= SIM_MAX_TABLES &&
	       (o->simulated_clock || (!o->access_us && !o->rdpmc_ns)) &&
	       (o->width == 0 || (o->width >= 32 && o->width <= 64));
}

/* A Zen has by default the fewest CCXs that hold its cores, and at least two if it can. */
static bool divide_socket(const struct zen *zen, struct sim_options *o)
{
	bool has_dies = zen && zen->generation == 1;

	o->dies = o->dies ?: has_dies && o->cores % 2 == 0 ? (o->numa == 4 ? 4 : 2) : 1;
	o->numa = o->numa ?: o->dies;
	if (!zen) {
		o->ccxs = o->ccxs ?: 1;
		return o->ccxs == 1 && o->dies == 1 && o->cores % o->numa == 0;
	}
	for (unsigned n = o->cores > 1 ? 2 : 1; !o->ccxs && n <= o->cores; n++)
		if (o->cores % n == 0 && o->cores / n <= zen->ccx_cores && n % o->dies == 0 &&
		    n % o->numa == 0)
			o->ccxs = n;
	return o->ccxs && o->cores % o->ccxs == 0 && o->cores / o->ccxs <= zen->ccx_cores &&
	       o->ccxs % o->dies == 0 && o->ccxs % o->numa == 0 && o->dies <= (has_dies ? 4 : 1) &&
	       o->cores + o->ccxs <= MAX_BOXES - ZEN_OTHER_BOXES;
}

/* Of a controller's three places for channels, one is not in use. */
static bool is_inactive(const struct sim *sim, const struct box_type *type, unsigned instance)
{
	bool is_third = instance >= type->instances - type->n_spare;

	if (type->n_spare && sim->options.third_channel)
		return !is_third && instance % 2;
	return type->n_spare && is_third;
}

static void add_boxes(struct sim *sim, unsigned socket)
{
	const struct box_type *types = model_of(sim)->uncore->boxes;
	unsigned n = 0;

	for (unsigned type = 0; types[type].name; type++) {
		for (unsigned instance = 0; instance < instances_of(sim, &types[type]);
		     instance++) {
			struct box *box = &sim->sockets[socket].boxes[n++];

			*box = (struct box){ .socket = socket, .type = type, .instance = instance };
			box->works_unseen = zen_of(sim);
			if (is_inactive(sim, &types[type], instance))
				box->faults = BIT(SIM_UNPOPULATED) | BIT(SIM_DROPS_WRITES);
			if (zen_of(sim) && zen_of(sim)->is_desktop && types[type].is_channel &&
			    instance >= 2)
				box->faults = BIT(SIM_UNPOPULATED);
			/* Energy has been counting since power-on. */
			if (types[type].energy_shift)
				box->counters[BOX_FIXED].value = 0x1234567 * (socket + type + 1);
		}
	}
	sim->boxes_per_socket = n;
}

static void power_on(struct sim *sim, const struct sim_options *options)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&sim->mutex, &attributes);
	pthread_mutexattr_destroy(&attributes);

	sim->options = *options;
	if (!options->width)
		sim->options.width = 48;
	if (!options->slices)
		sim->options.slices = options->cores;
	if (!options->tables)
		sim->options.tables = 1;
	sim->model = find_model(options->model);
	sim->settings[SIM_RDPMC] = 1;
	clock_reset(sim);
	sim->idle_since = sim_now(sim);
	for (unsigned cpu = 0; cpu < sim_cpu_count(sim); cpu++)
		core_reset(sim, cpu);
	for (unsigned socket = 0; model_of(sim)->uncore && socket < options->sockets; socket++)
		add_boxes(sim, socket);
	sim->magic = MAGIC;
}

static struct sim *map(int fd)
{
	void *memory = mmap(NULL, sizeof(struct sim), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

int sim_create(const char *path, const struct sim_options *wanted)
{
	struct sim_options options = *wanted;
	int model = find_model(options.model);

	if (model >= 0 && sim_models[model].no_smt)
		options.threads = 1;
	if (model < 0 || !options_are_valid(&options) ||
	    !divide_socket(sim_models[model].zen, &options))
		return -EINVAL;

	int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (fd < 0)
		return -errno;

	bool sized = fchmod(fd, 0666) == 0 && ftruncate(fd, sizeof(struct sim)) == 0;
	struct sim *sim = sized ? map(fd) : NULL;
	int error = errno;

	close(fd);
	if (!sim) {
		unlink(path);
		return -error;
	}
	power_on(sim, &options);
	munmap(sim, sizeof(*sim));
	return 0;
}

int sim_attach(const char *path, struct sim **result)
{
	if (!path)
		path = getenv(SIM_STATE_VARIABLE);
	if (!path)
		return -ENOENT;

	int fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return -errno;

	struct sim *sim = lseek(fd, 0, SEEK_END) == sizeof(*sim) ? map(fd) : NULL;

	close(fd);
	if (!sim)
		return -EMEDIUMTYPE;
	if (sim->magic != MAGIC) {
		munmap(sim, sizeof(*sim));
		return -EMEDIUMTYPE;
	}
	*result = sim;
	return 0;
}

struct sim *state_lock(struct sim *sim)
{
	/* Tests kill processes at any moment, and hardware does not mind. */
	if (pthread_mutex_lock(&sim->mutex) == EOWNERDEAD)
		pthread_mutex_consistent(&sim->mutex);
	work_catch_up(sim);
	return sim;
}

void state_unlock(struct sim **sim)
{
	pthread_mutex_unlock(&(*sim)->mutex);
}

uint64_t state_idle_time(struct sim *sim, uint64_t *idled_at)
{
	if (sim->settings[SIM_STILL])
		return 0;

	uint64_t from = *idled_at > sim->idle_since ? *idled_at : sim->idle_since;

	*idled_at = sim_now(sim);
	return *idled_at > from ? *idled_at - from : 0;
}

const struct sim_options *sim_options(const struct sim *sim)
{
	return &sim->options;
}

unsigned sim_nominal_mhz(const struct sim *sim)
{
	return model_of(sim)->mhz;
}

unsigned sim_cpu_count(const struct sim *sim)
{
	return sim->options.sockets * sim->options.cores * sim->options.threads;
}

struct sim_place sim_cpu_place(const struct sim *sim, unsigned cpu)
{
	unsigned cores = sim->options.cores, all_cores = sim->options.sockets * cores;
	unsigned core = cpu % all_cores;

	return (struct sim_place){
		.socket = core / cores,
		.core = core % cores,
		.thread = cpu / all_cores,
		.l3 = core * sim->options.ccxs / cores,
		.die = core * sim->options.dies / cores,
		.node = core * sim->options.numa / cores,
	};
}

bool sim_cpu_online(const struct sim *sim, unsigned cpu)
{
	return cpu < sim_cpu_count(sim) && !(sim->cpus[cpu].faults & BIT(SIM_OFFLINE));
}

unsigned state_sibling(const struct sim *sim, unsigned cpu)
{
	return (cpu + sim->options.sockets * sim->options.cores) % sim_cpu_count(sim);
}
