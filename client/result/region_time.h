/* The time of a region: that in which any of its threads was in it. */
#pragma once

#include "client/result/section.h"

/*
 * The time in which any of these places of one host was in their region. The times of one CPU add
 * up unless they overlap, and so do those of one thread. It reorders the list, and gives NaN if
 * memory runs out.
 */
double pmg_time_of_places(const struct pmg_place **places, size_t n);

/* Likewise for all places of a host that have pairs, whose shared counters may know better. */
double pmg_time_on_host(const struct pmg_place **places, size_t n);

/* Gives the region its time, and its places what that rests on. Returns 0 or -ENOMEM. */
int pmg_region_find_time(struct pmg_section *region, const struct pmg_schema *schema);
