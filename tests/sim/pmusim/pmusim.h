/* The pmusim command. Bad input ends it with a message, so none of these fails. */
#pragma once

#include "tests/sim/sim.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* parse.c */
__attribute__((noreturn, format(printf, 1, 2))) void usage_error(const char *format, ...);
/* Exits with the errno as its status if @result is negative. */
void check(long result, const char *what);
/* Returns what follows "NAME=" in @word, or NULL. */
const char *value_of(const char *word, const char *name);
/* Takes fractions and exponents too, and returns the number times @scale. */
uint64_t parse_scaled(const char *text, double scale);
uint64_t parse_number(const char *text);
struct sim_target parse_target(const char *text);
void parse_cpus(const struct sim *sim, const char *text, struct sim_cpuset *cpus);
unsigned parse_counter(const char *text);
void parse_quantity(const char *word, struct sim_profile *profile);

struct fault {
	enum sim_fault fault;
	struct sim_target target;
	uint64_t value;
};

struct fault parse_fault(const char *word);
void print_vocabulary(void);

/* Each command gets its arguments up to a NULL. */

/* control.c */
void run_create(struct sim *sim, char **words);
void run_fault(struct sim *sim, char **words);
void run_clear(struct sim *sim, char **words);
void run_truth(struct sim *sim, char **words);
void run_peek(struct sim *sim, char **words);
void run_poke(struct sim *sim, char **words);
void run_mapped(struct sim *sim, char **words);
void run_perf(struct sim *sim, char **words);
void run_cgroup(struct sim *sim, char **words);
void run_rmcgroup(struct sim *sim, char **words);

/* work.c */
void run_tick(struct sim *sim, char **words);
void run_work(struct sim *sim, char **words);
void run_advance(struct sim *sim, char **words);
void run_stall(struct sim *sim, char **words);
void run_now(struct sim *sim, char **words);

/* access.c */
void run_cpuid(struct sim *sim, char **words);
void run_rdpmc(struct sim *sim, char **words);
void run_msr(struct sim *sim, char **words);
void run_lspci(struct sim *sim, char **words);
void run_pci(struct sim *sim, char **words);
void run_files(struct sim *sim, char **words);
void run_file(struct sim *sim, char **words);
