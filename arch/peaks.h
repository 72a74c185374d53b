/*
 * What each model's data sheet promises at best, for the ceilings of a roofline. Cheaper parts have
 * fewer FMA units or slower memory, so these are never shown without the word "nominal".
 */
#pragma once

struct pmg_peak {
	const char *arch;
	unsigned flops;		/* on doubles, for each core and cycle; an FMA is two */
	unsigned channels;	/* of a socket, each 8 bytes wide */
	unsigned megatransfers; /* a second */
};

static const struct pmg_peak pmg_peaks[] = {
	{ "hsx", 16, 4, 2133 },	 { "bdx", 16, 4, 2400 },   { "skx", 32, 6, 2666 },
	{ "clx", 32, 6, 2933 },	 { "icx", 32, 8, 3200 },   { "spr", 32, 8, 4800 },
	{ "emr", 32, 8, 5600 },	 { "gnr", 32, 12, 6400 },  { "srf", 8, 8, 6400 },
	{ "cwf", 16, 12, 8000 }, { "zen1", 8, 8, 2666 },   { "zen2", 16, 8, 3200 },
	{ "zen3", 16, 8, 3200 }, { "zen4", 16, 12, 4800 }, { "zen5", 32, 12, 6400 },
};
