/* From a request to a lease: check, authorise, lay out, place, and only then program. */
#pragma once

#include "accessd/lease/leases.h"

/*
 * Authorises, and makes a lease that holds no counter yet. The request's size has been checked; the
 * rest is checked here.
 */
enum wire_result lease_begin(struct leases *all, const struct wire_acquire *request,
			     const struct rights *rights, size_t max_values, struct lease **lease,
			     struct refusal *why);

/*
 * Places all claims, only then programs them, and grants the lease. One that is refused must be
 * released, which leaves every register and every other lease as it was.
 */
extern const struct stage stages_of_acquire[];
