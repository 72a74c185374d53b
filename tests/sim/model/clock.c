/*
 * The machine's time: the host's, or a simulated clock that stands still until it is advanced.
 *
 * A simulated clock moves from one deadline to the next, and only while all its followers wait
 * with nothing to do. One follower may have just sent another a message, so whenever any has been
 * at work a new round begins, in which each must look at its descriptors again. The last one to
 * look moves the clock. A daemon that is alone thus runs through its polls without ever sleeping.
 */
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tests/sim/model/model.h"

#define BILLION 1000000000
/* How often a process that advances the clock looks for followers that have died. */
#define ROLL_CALL_NS 5000000

#define for_each_sleeper(sleeper, clock)                               \
	for (struct sleeper *sleeper = (clock)->sleepers;              \
	     sleeper < (clock)->sleepers + (clock)->n_used; sleeper++) \
		if (sleeper->id)

uint64_t sim_now(const struct sim *sim)
{
	struct timespec now;

	if (sim->options.simulated_clock)
		return atomic_load(&sim->clock.now);
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * BILLION + now.tv_nsec;
}

/* Wakes a sleeper, or forgets it if its process has ended. */
static void ring(struct clock *clock, struct sleeper *sleeper, int from)
{
	ssize_t sent = sendto(from, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL,
			      (struct sockaddr *)&sleeper->bell, sizeof(sleeper->bell));

	sleeper->rung_in = clock->round;
	if (sent < 0 && errno == ECONNREFUSED) {
		sleeper->id = 0;
		clock->round++;
	}
}

static bool is_being_advanced(struct clock *clock)
{
	for_each_sleeper (sleeper, clock)
		if (sleeper->advances)
			return true;
	return false;
}

/* Returns whether all followers have looked in this round, and wakes those that have not. */
static bool call_roll(struct clock *clock, const struct sim_follower *self)
{
	uint64_t round = clock->round;
	bool all_idle = true;

	for_each_sleeper (sleeper, clock) {
		if (sleeper->advances || sleeper->idle_in == round)
			continue;
		all_idle = false;
		if (sleeper->id != self->id && sleeper->rung_in != round)
			ring(clock, sleeper, self->bell);
	}
	return all_idle;
}

/* Ends the advances that have reached their goal. Returns the earliest deadline that is left. */
static uint64_t end_advances(struct clock *clock, const struct sim_follower *self)
{
	uint64_t next = SIM_NEVER;

	for_each_sleeper (sleeper, clock) {
		if (sleeper->advances && sleeper->due <= clock->now) {
			ring(clock, sleeper, self->bell);
			sleeper->id = 0;
		} else if (sleeper->due < next) {
			next = sleeper->due;
		}
	}
	return next;
}

static void move_if_idle(struct clock *clock, const struct sim_follower *self)
{
	while (is_being_advanced(clock) && call_roll(clock, self)) {
		uint64_t next = end_advances(clock, self);

		if (!is_being_advanced(clock))
			return;
		atomic_store(&clock->now, next);
		clock->round++;
	}
}

static bool find_room(const struct clock *clock, struct sim_follower *self)
{
	for (self->index = 0; self->index < COUNT(clock->sleepers); self->index++)
		if (!clock->sleepers[self->index].id)
			return true;
	return false;
}

static int add_sleeper(struct sim *sim, struct sim_follower *self, bool advances, uint64_t length)
{
	LOCK(sim);
	struct clock *clock = &sim->clock;
	struct sleeper added = { .id = ++clock->last_id,
				 .pid = getpid(),
				 .due = clock->now + length,
				 .advances = advances,
				 .bell = { AF_UNIX } };

	/* An abstract name, which goes when its process does. */
	snprintf(added.bell.sun_path + 1, sizeof(added.bell.sun_path) - 1, "pmusim %d %lx %lx",
		 added.pid, (unsigned long)clock->made_at, (unsigned long)added.id);
	if (bind(self->bell, (struct sockaddr *)&added.bell, sizeof(added.bell)) < 0)
		return -errno;

	if (!find_room(clock, self)) {
		for_each_sleeper (sleeper, clock)
			ring(clock, sleeper, self->bell);
		if (!find_room(clock, self))
			return -EBUSY;
	}
	if (self->index == clock->n_used)
		clock->n_used++;
	clock->sleepers[self->index] = added;
	clock->round++;
	self->id = added.id;
	return 0;
}

static int join(struct sim *sim, struct sim_follower *self, bool advances, uint64_t length)
{
	if (!sim->options.simulated_clock)
		return -ENOTSUP;
	self->bell = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (self->bell < 0)
		return -errno;

	int r = add_sleeper(sim, self, advances, length);

	if (r < 0)
		close(self->bell);
	return r;
}

int sim_follow(struct sim *sim, struct sim_follower *self)
{
	return join(sim, self, false, 0);
}

static void silence(int bell)
{
	while (recv(bell, &(char){ 0 }, 1, 0) > 0)
		continue;
}

/* Not libc's function, for which the preloaded library stands in. The kernel changes @timeout. */
static int real_poll(struct pollfd *fds, unsigned count, struct timespec *timeout)
{
	long ready = syscall(SYS_ppoll, fds, count, timeout, NULL, 0);

	return ready < 0 ? -errno : (int)ready;
}

static void begin_wait(struct sim *sim, const struct sim_follower *self, uint64_t due)
{
	LOCK(sim);
	struct clock *clock = &sim->clock;
	struct sleeper *sleeper = &clock->sleepers[self->index];

	if (self->is_daemon && sleeper->woke_at && clock->now - sleeper->woke_at > clock->busiest)
		clock->busiest = clock->now - sleeper->woke_at;
	sleeper->due = due;
	clock->round++;
}

/* Notes that @self had nothing to do in @round. Returns whether that round still lasts. */
static bool report_idle(struct sim *sim, const struct sim_follower *self, uint64_t round)
{
	LOCK(sim);

	sim->clock.sleepers[self->index].idle_in = round;
	move_if_idle(&sim->clock, self);
	return sim->clock.round == round;
}

static void end_wait(struct sim *sim, const struct sim_follower *self)
{
	LOCK(sim);

	sim->clock.sleepers[self->index].idle_in = 0;
	sim->clock.sleepers[self->index].woke_at = sim->clock.now;
}

int sim_wait(struct sim *sim, const struct sim_follower *self, struct pollfd *fd, uint64_t due)
{
	struct pollfd both[] = { *fd, { self->bell, POLLIN } };
	int r;

	begin_wait(sim, self, due);
	for (;;) {
		uint64_t round = atomic_load(&sim->clock.round);

		r = real_poll(fd, 1, &(struct timespec){ 0 });
		if (r != 0 || sim_now(sim) >= due)
			break;
		if (!report_idle(sim, self, round))
			continue;
		r = real_poll(both, COUNT(both), NULL);
		if (r < 0)
			break;
		silence(self->bell);
	}
	end_wait(sim, self);
	return r;
}

/* Returns whether the advance has ended. */
static bool urge(struct sim *sim, const struct sim_follower *self)
{
	LOCK(sim);
	struct clock *clock = &sim->clock;

	for_each_sleeper (sleeper, clock)
		sleeper->rung_in = 0;
	move_if_idle(clock, self);
	return clock->sleepers[self->index].id != self->id;
}

int sim_advance(struct sim *sim, uint64_t nanoseconds)
{
	struct sim_follower self;
	int r = join(sim, &self, true, nanoseconds);

	if (r < 0)
		return r;
	while (!urge(sim, &self)) {
		real_poll(&(struct pollfd){ self.bell, POLLIN }, 1,
			  &(struct timespec){ .tv_nsec = ROLL_CALL_NS });
		silence(self.bell);
	}
	close(self.bell);
	return 0;
}

void clock_skip(struct sim *sim, uint64_t nanoseconds)
{
	atomic_fetch_add(&sim->clock.now, nanoseconds);
	sim->clock.round++;
}

void sim_skip(struct sim *sim, uint64_t nanoseconds)
{
	LOCK(sim);

	clock_skip(sim, nanoseconds);
}

int sim_print_busiest(struct sim *sim, FILE *out)
{
	LOCK(sim);

	fprintf(out, "%llu\n", (unsigned long long)sim->clock.busiest);
	return 0;
}

int sim_print_followers(struct sim *sim, FILE *out)
{
	LOCK(sim);

	for_each_sleeper (sleeper, &sim->clock)
		if (!sleeper->advances)
			fprintf(out, "%d\n", sleeper->pid);
	return 0;
}

void clock_reset(struct sim *sim)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	sim->clock.made_at = (uint64_t)now.tv_sec * BILLION + now.tv_nsec;
	sim->clock.now = SIM_CLOCK_START;
	sim->clock.round = 1;
}
