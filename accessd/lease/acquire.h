/* From a request to a lease: check, authorise, lay out, place, and only then program. */
#pragma once

#include "accessd/lease/leases.h"

/*
 * Authorises, places and programs. A refusal leaves every register and every other lease as it
 * was. The request's size has been checked; the rest is checked here.
 */
enum wire_result lease_acquire(struct leases *all, const struct wire_acquire *request,
			       const struct rights *rights, size_t max_values, struct lease **lease,
			       struct refusal *why);
