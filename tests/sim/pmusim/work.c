/* Commands that run work on the machine, and that let its time pass. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "tests/sim/pmusim/pmusim.h"

#define BILLION 1000000000

struct job {
	const struct sim *sim;
	struct sim_profile profile;
	struct sim_cpuset cpus;
	enum sim_ring ring;
	uint64_t nanoseconds, spin_ns, mhz;
	bool detached;
};

static void parse_ticks(const char *word, struct job *job)
{
	job->profile.amount[SIM_TICKS] = parse_number(word);
}

/* Returns whether @word is one like dram-bound=CYCLES. */
static bool parse_program(const char *word, struct job *job)
{
	const char *value = strstr(word, "-bound=");
	char name[32];

	if (!value)
		return false;
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word, "="), word);
	return sim_add_program(job->sim, &job->profile, name,
			       parse_number(value + strlen("-bound=")));
}

static void parse_work(const char *word, struct job *job)
{
	if (value_of(word, "mhz")) {
		job->mhz = parse_number(value_of(word, "mhz"));
	} else if (!parse_program(word, job)) {
		parse_quantity(word, &job->profile);
	}
}

static uint64_t own_cpu_time(void)
{
	struct timespec used;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	return (uint64_t)used.tv_sec * BILLION + used.tv_nsec;
}

/* Uses real CPU time, so that the parent sees it as the command's own. Each CPU takes its turn. */
static void spin(struct sim *sim, const struct job *job)
{
	for (unsigned cpu = 0; job->spin_ns && cpu < sim_cpu_count(sim); cpu++) {
		if (!job->cpus.has[cpu])
			continue;
		for (uint64_t end = own_cpu_time() + job->spin_ns; own_cpu_time() < end;)
			continue;
		sim_add_busy(sim, cpu, job->spin_ns);
	}
}

static void advance(struct sim *sim, uint64_t nanoseconds)
{
	if (!sim_options(sim)->simulated_clock)
		usage_error("this machine has the host's time; create it with simulated-clock");
	check(sim_advance(sim, nanoseconds), "advance");
}

static void pass_time(struct sim *sim, uint64_t nanoseconds)
{
	struct timespec rest = { nanoseconds / BILLION, nanoseconds % BILLION };

	if (sim_options(sim)->simulated_clock) {
		advance(sim, nanoseconds);
		return;
	}
	while (nanosleep(&rest, &rest) < 0 && errno == EINTR)
		continue;
}

static void start(struct sim *sim, const struct job *job)
{
	if (!job->nanoseconds) {
		sim_work(sim, &job->cpus, job->ring, &job->profile);
		return;
	}
	check(sim_work_steadily(sim, &job->cpus, job->ring, &job->profile, job->nanoseconds),
	      "--over");
	if (!job->detached)
		pass_time(sim, job->nanoseconds);
}

static void run_job(struct sim *sim, char **words, void (*parse)(const char *word, struct job *job))
{
	struct job job = { sim, .cpus.has[0] = true, .ring = SIM_USER };
	uint64_t *amount = job.profile.amount, nominal = sim_nominal_mhz(sim);

	for (; *words; words++) {
		if (strcmp(*words, "--cpu") == 0 && words[1])
			parse_cpus(sim, *++words, &job.cpus);
		else if (strcmp(*words, "--over") == 0 && words[1])
			job.nanoseconds = parse_scaled(*++words, BILLION);
		else if (strcmp(*words, "--spin") == 0 && words[1])
			job.spin_ns = parse_scaled(*++words, BILLION);
		else if (strcmp(*words, "--detach") == 0)
			job.detached = true;
		else if (strcmp(*words, "--kernel") == 0)
			job.ring = SIM_KERNEL;
		else
			parse(*words, &job);
	}
	if (!amount[SIM_REF_CYCLES])
		amount[SIM_REF_CYCLES] =
			(__uint128_t)amount[SIM_CYCLES] * nominal / (job.mhz ?: nominal);
	if (job.detached)
		amount[SIM_BUSY_NS] = job.nanoseconds;
	spin(sim, &job);
	start(sim, &job);
}

void run_tick(struct sim *sim, char **words)
{
	run_job(sim, words, parse_ticks);
}

void run_work(struct sim *sim, char **words)
{
	run_job(sim, words, parse_work);
}

void run_advance(struct sim *sim, char **words)
{
	advance(sim, parse_scaled(words[0], BILLION));
}

/* The followers finish what they are doing before, and catch up after. */
void run_stall(struct sim *sim, char **words)
{
	uint64_t nanoseconds = parse_scaled(words[0], BILLION);

	advance(sim, 0);
	sim_skip(sim, nanoseconds);
	advance(sim, 0);
}

void run_now(struct sim *sim, char **words)
{
	(void)words;
	printf("%" PRIu64 "\n", sim_now(sim));
}
