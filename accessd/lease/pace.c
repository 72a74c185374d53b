#include "accessd/lease/pace.h"

/* Each change interrupts the CPU some dozens of times, so turns are short only for a while. */
#define SHORT_TURN (10 * MILLISECOND)
#define LONG_TURN (100 * MILLISECOND)
#define HURRY SECOND
/* The daemon spends a tenth of its time on changes of pass, or half while rounds are too rare. */
#define USUAL_REST 10
#define LEAST_REST 2
/* Of one box. A longer one is believed only as it repeats. */
#define PLAUSIBLE_CHANGE (MILLISECOND / 2)

static size_t count_rotating(struct box *box)
{
	size_t n = 0;

	for_each_thread (thread, box)
		for_each_claim_on (claim, thread)
			if (claim->rotates)
				n++;
	return n;
}

static void set_cost(struct claim *claim, uint64_t ns)
{
	claim->lease->change_ns -= claim->change_ns;
	claim->lease->change_ns += ns;
	claim->change_ns = ns;
}

void pace_join(struct claim *claim)
{
	struct lease *lease = claim->lease;

	if (claim->n_passes == 1 || lease->manual)
		return;
	if (!count_rotating(claim->box))
		*turn_of(claim->box) = (struct turn){ .began_ns = now_ns() };
	claim->rotates = true;
	if (lease->n_rotating == 0)
		lease->all->n_rotating++;
	lease->n_rotating++;
}

void pace_leave(struct claim *claim)
{
	struct lease *lease = claim->lease;

	if (!claim->rotates)
		return;
	claim->rotates = false;
	lease->n_rotating--;
	if (lease->n_rotating == 0)
		lease->all->n_rotating--;
}

void pace_hurry(struct lease *lease)
{
	lease->hurried_ns = now_ns();
	lease->next_turn_ns = lease->hurried_ns;
}

uint64_t pace_due(const struct claim *claim)
{
	const struct lease *lease = claim->lease;
	uint64_t began = turn_of(claim->box)->began_ns;
	uint64_t age = later(began, lease->hurried_ns) - lease->hurried_ns;
	/* Each lease may take an equal part of the daemon's time. */
	uint64_t cost = lease->change_ns * lease->all->n_rotating;
	uint64_t length = later(age < HURRY ? SHORT_TURN : LONG_TURN, USUAL_REST * cost);

	/* Whenever the measurement ends, it should have had two rounds. */
	length = earlier(length, age / (2 * claim->n_passes));
	return began + later(length, later(SHORT_TURN, LEAST_REST * cost));
}

void pace_note_change(struct box *box)
{
	struct turn *turn = turn_of(box);
	uint64_t took = now_ns() - turn->began_ns;
	size_t n_claims = count_rotating(box);

	/* Waiting once for a CPU, on a crowded node, must not stretch the turns that follow. */
	turn->change_ns = earlier(took, later(2 * turn->change_ns, PLAUSIBLE_CHANGE));
	for_each_thread (thread, box)
		for_each_claim_on (claim, thread)
			if (claim->rotates)
				set_cost(claim, turn->change_ns / later(n_claims, 1));
}
