#include "client/machine/cpulist.h"

#include <ctype.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define RANGES_SIZE 160
#define MAX_NUMBER 99999999U

static const struct kind {
	char letter;
	const char *title;
	int scope; /* or -1 */
} kinds[] = {
	{ 'N', "node", -1 },	       { 'S', "socket", PMG_SCOPE_SOCKET },
	{ 'D', "die", PMG_SCOPE_DIE }, { 'C', "last-level cache", PMG_SCOPE_L3 },
	{ 'M', "NUMA node", -1 },
};

enum order {
	SIBLINGS_ADJACENT,
	CORES_FIRST,
};

static const struct spread {
	const char *word;
	enum order order;
	bool round_robin;
} spreads[] = {
	{ "scatter", CORES_FIRST, true },
	{ "balanced", SIBLINGS_ADJACENT, false },
	{ "cbalanced", CORES_FIRST, false },
};

#define EVERY_DOMAIN UINT_MAX

/* A CPU of the cpuset. The fields are in the order by which members are sorted. */
struct member {
	unsigned turn; /* when spreading: its place in its domain */
	unsigned domain;
	unsigned thread; /* its place in its core where cores come first, else 0 */
	unsigned socket, core, cpu;
};

struct parser {
	const struct pmg_machine *machine;
	const char *at;
	struct pmg_cpulist *list;
	struct wire_cpuset listed;
	struct member *members; /* of the domain at hand */
	size_t n_members;
	struct pmg_error *err;
};

/* Messages */

/* Such as "0-3,8", cut short if need be. */
static const char *ranges(const struct wire_cpuset *set, char text[RANGES_SIZE])
{
	int length = 0;

	for (unsigned first = 0, last; first < WIRE_MAX_CPUS; first = last + 1) {
		last = first;
		if (!wire_cpuset_has(set, first))
			continue;
		if (length > RANGES_SIZE - 32) {
			snprintf(text + length, RANGES_SIZE - length, ",...");
			break;
		}
		while (wire_cpuset_has(set, last + 1))
			last++;
		length +=
			snprintf(text + length, RANGES_SIZE - length, length ? ",%u" : "%u", first);
		if (last > first)
			length += snprintf(text + length, RANGES_SIZE - length, "-%u", last);
	}
	return length ? text : "none";
}

static const char *served_cpus(const struct pmg_machine *machine, char text[RANGES_SIZE])
{
	struct wire_cpuset served = { 0 };

	for (size_t i = 0; i < machine->n_cpus; i++)
		wire_cpuset_add(&served, machine->cpus[i].domain[PMG_SCOPE_CPU]);
	return ranges(&served, text);
}

static int expected(const struct parser *p, const char *what)
{
	return pmg_fail(
		p->err, -ERANGE,
		"expected %s %s%.20s%s; lists look like 0-3,8 or S0:0-3 or E:N:4:1:2, joined by @",
		what, *p->at ? "at '" : "at the end", p->at, *p->at ? "'" : "");
}

/* Tokens */

static char peek(struct parser *p)
{
	while (isspace((unsigned char)*p->at))
		p->at++;
	return *p->at;
}

static bool take(struct parser *p, const char *word)
{
	peek(p);
	if (strncasecmp(p->at, word, strlen(word)) != 0)
		return false;
	p->at += strlen(word);
	return true;
}

static bool at_digit(struct parser *p)
{
	return isdigit((unsigned char)peek(p));
}

static int take_number(struct parser *p, unsigned *number)
{
	if (!at_digit(p))
		return expected(p, "a number");

	char *end;
	unsigned long value = strtoul(p->at, &end, 10);
	if (value > MAX_NUMBER)
		return expected(p, "a smaller number");
	p->at = end;
	*number = value;
	return 0;
}

/* A colon and a number that is at least @least. */
static int take_field(struct parser *p, unsigned least, unsigned *number)
{
	if (!take(p, ":"))
		return expected(p, "':'");

	const char *start = p->at;
	int r = take_number(p, number);
	if (r < 0 || *number >= least)
		return r;
	p->at = start;
	return expected(p, "a number above 0");
}

static const struct kind *take_kind(struct parser *p)
{
	for (size_t i = 0; i < PMG_COUNT(kinds); i++)
		if (take(p, (char[]){ kinds[i].letter, '\0' }))
			return &kinds[i];
	return NULL;
}

/* Domains */

static unsigned domain_of(const struct kind *kind, const struct pmg_cpu *cpu)
{
	if (kind->scope >= 0)
		return cpu->domain[kind->scope];
	return kind->letter == 'M' ? cpu->node : 0;
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	const unsigned x[] = { a->turn, a->domain, a->thread, a->socket, a->core, a->cpu };
	const unsigned y[] = { b->turn, b->domain, b->thread, b->socket, b->core, b->cpu };

	for (size_t i = 0; i < PMG_COUNT(x); i++)
		if (x[i] != y[i])
			return x[i] < y[i] ? -1 : 1;
	return 0;
}

static void sort_members(struct parser *p)
{
	qsort(p->members, p->n_members, sizeof(*p->members), compare_members);
}

static int no_such_domain(const struct parser *p, const struct kind *kind, unsigned id)
{
	struct wire_cpuset all = { 0 }, allowed = { 0 };
	char text[RANGES_SIZE];

	for (size_t i = 0; i < p->machine->n_cpus; i++) {
		const struct pmg_cpu *cpu = &p->machine->cpus[i];
		wire_cpuset_add(&all, domain_of(kind, cpu));
		if (cpu->allowed)
			wire_cpuset_add(&allowed, domain_of(kind, cpu));
	}
	if (id == EVERY_DOMAIN || kind->letter == 'N')
		return pmg_fail(p->err, -ERANGE, "your cpuset has no CPU that the daemon serves");
	if (wire_cpuset_has(&all, id))
		return pmg_fail(p->err, -ERANGE,
				"your cpuset has no CPU in %s %u; it has some in %s", kind->title,
				id, ranges(&allowed, text));
	return pmg_fail(p->err, -ERANGE, "there is no %s %u; this machine has %s", kind->title, id,
			ranges(&all, text));
}

/* Makes the cpuset's CPUs in one domain, or in every domain of a kind, the members. */
static int gather(struct parser *p, const struct kind *kind, unsigned id, enum order order)
{
	struct member *members = p->members;

	p->n_members = 0;
	for (size_t i = 0; i < p->machine->n_cpus; i++) {
		const struct pmg_cpu *cpu = &p->machine->cpus[i];
		if (cpu->allowed && (id == EVERY_DOMAIN || id == domain_of(kind, cpu)))
			members[p->n_members++] = (struct member){
				.domain = domain_of(kind, cpu),
				.socket = cpu->domain[PMG_SCOPE_SOCKET],
				.core = cpu->domain[PMG_SCOPE_CORE],
				.cpu = cpu->domain[PMG_SCOPE_CPU],
			};
	}
	if (!p->n_members)
		return no_such_domain(p, kind, id);

	sort_members(p);
	if (order == CORES_FIRST) {
		for (size_t i = 1; i < p->n_members; i++)
			if (members[i].core == members[i - 1].core)
				members[i].thread = members[i - 1].thread + 1;
		sort_members(p);
	}
	return 0;
}

/* The node has no number. */
static int take_domain_number(struct parser *p, const struct kind *kind, unsigned *id)
{
	*id = 0;
	return kind->letter == 'N' ? 0 : take_number(p, id);
}

static int take_domain(struct parser *p, enum order order)
{
	const struct kind *kind = take_kind(p);
	if (!kind)
		return expected(p, "a domain (N, Sn, Dn, Cn or Mn)");

	unsigned id;
	int r = take_domain_number(p, kind, &id);
	return r < 0 ? r : gather(p, kind, id, order);
}

/* Forms */

static int add_cpu(struct parser *p, unsigned cpu)
{
	char text[RANGES_SIZE];

	if (!pmg_machine_cpu(p->machine, cpu))
		return pmg_fail(p->err, -ERANGE, "there is no CPU %u online; this machine has %s",
				cpu, served_cpus(p->machine, text));
	if (wire_cpuset_has(&p->listed, cpu))
		return pmg_fail(p->err, -ERANGE, "it names CPU %u twice", cpu);
	wire_cpuset_add(&p->listed, cpu);
	p->list->cpus[p->list->n++] = cpu;
	return 0;
}

static int too_many(const struct parser *p)
{
	return pmg_fail(p->err, -ERANGE,
			"it asks for more than the %zu CPUs that your cpuset has there",
			p->n_members);
}

static int add_members(struct parser *p)
{
	int r = 0;

	for (size_t i = 0; i < p->n_members && r == 0; i++)
		r = add_cpu(p, p->members[i].cpu);
	return r;
}

/* 0,2,4-7,3-0: the kernel's numbers, or else indices into the members, which wrap. */
static int parse_ranges(struct parser *p, bool indices)
{
	size_t entries = 0;

	do {
		unsigned first = 0;
		int r = take_number(p, &first);
		unsigned last = first;
		if (r == 0 && take(p, "-"))
			r = take_number(p, &last);
		if (r < 0)
			return r;

		for (unsigned i = first;; i = first < last ? i + 1 : i - 1) {
			if (indices && ++entries > p->n_members)
				return too_many(p);
			r = add_cpu(p, indices ? p->members[i % p->n_members].cpu : i);
			if (r < 0)
				return r;
			if (i == last)
				break;
		}
	} while (take(p, ","));
	return 0;
}

/* After "L:": [DOMAIN:]INDICES */
static int parse_logical(struct parser *p)
{
	bool has_domain = !at_digit(p);
	int r = has_domain ? take_domain(p, CORES_FIRST) : gather(p, &kinds[0], 0, CORES_FIRST);
	if (r < 0)
		return r;
	if (has_domain && !take(p, ":"))
		return expected(p, "':'");
	return parse_ranges(p, true);
}

/* After "E:": DOMAIN:N[:CHUNK:STRIDE[:OFFSET]] */
static int parse_expression(struct parser *p)
{
	unsigned n = 0, chunk = 1, stride = 1, offset = 0;

	int r = take_domain(p, SIBLINGS_ADJACENT);
	if (r == 0)
		r = take_field(p, 1, &n);
	if (r == 0 && peek(p) == ':') {
		r = take_field(p, 1, &chunk);
		if (r == 0)
			r = take_field(p, 1, &stride);
		if (r == 0 && peek(p) == ':')
			r = take_field(p, 0, &offset);
	}
	if (r == 0 && n > p->n_members)
		return too_many(p);

	for (uint64_t i = 0; i < n && r == 0; i++)
		r = add_cpu(
			p,
			p->members[(offset + i / chunk * stride + i % chunk) % p->n_members].cpu);
	return r;
}

/* After "S:scatter" and its kin: [:N] */
static int parse_spread(struct parser *p, const struct kind *kind, const struct spread *spread)
{
	struct member *members = p->members;

	int r = gather(p, kind, EVERY_DOMAIN, spread->order);
	unsigned n = p->n_members;
	if (r == 0 && peek(p) == ':')
		r = take_field(p, 1, &n);
	if (r < 0)
		return r;
	if (n > p->n_members)
		return too_many(p);

	/* Dealing in turns gives shares that are as equal as the domains allow. */
	for (size_t i = 1; i < p->n_members; i++)
		if (members[i].domain == members[i - 1].domain)
			members[i].turn = members[i - 1].turn + 1;
	sort_members(p);
	p->n_members = n;

	if (!spread->round_robin) {
		for (size_t i = 0; i < n; i++)
			members[i].turn = 0;
		sort_members(p);
	}
	return add_members(p);
}

static int parse_part(struct parser *p)
{
	if (at_digit(p))
		return parse_ranges(p, false);
	if (take(p, "E:"))
		return parse_expression(p);
	if (take(p, "L:"))
		return parse_logical(p);

	const struct kind *kind = take_kind(p);
	if (!kind)
		return expected(p, "a CPU's number or a domain (N, Sn, Dn, Cn or Mn)");

	const char *after_letter = p->at;
	if (take(p, ":"))
		for (size_t i = 0; i < PMG_COUNT(spreads); i++)
			if (take(p, spreads[i].word))
				return parse_spread(p, kind, &spreads[i]);
	p->at = after_letter;

	unsigned id;
	int r = take_domain_number(p, kind, &id);
	if (r < 0)
		return r;
	bool has_indices = take(p, ":");
	r = gather(p, kind, id, has_indices ? CORES_FIRST : SIBLINGS_ADJACENT);
	if (r < 0)
		return r;
	return has_indices ? parse_ranges(p, true) : add_members(p);
}

static struct pmg_cpulist *list_new(const struct pmg_machine *machine)
{
	return calloc(1, sizeof(struct pmg_cpulist) + machine->n_cpus * sizeof(unsigned));
}

int pmg_cpulist_parse(const struct pmg_machine *machine, const char *text, struct pmg_cpulist **out,
		      struct pmg_error *err)
{
	if (strlen(text) > PMG_MAX_CPULIST_TEXT)
		return pmg_fail(err, -ERANGE, "the CPU list has over %d characters; use ranges",
				PMG_MAX_CPULIST_TEXT);

	struct pmg_cpulist *list PMG_AUTO_FREE = list_new(machine);
	struct member *members PMG_AUTO_FREE = calloc(machine->n_cpus + 1, sizeof(*members));
	if (!list || !members)
		return pmg_no_memory(err);

	struct pmg_error cause;
	struct parser p = {
		.machine = machine, .at = text, .list = list, .members = members, .err = &cause
	};
	int r;
	do
		r = parse_part(&p);
	while (r == 0 && take(&p, "@"));
	if (r == 0 && peek(&p))
		r = expected(&p, "',' or '@' or the end");
	if (r < 0)
		return pmg_fail(err, r, "bad CPU list '%.80s': %s", text, cause.message);

	*out = PMG_TAKE(list);
	return 0;
}

int pmg_cpulist_default(const struct pmg_machine *machine, struct pmg_cpulist **out,
			struct pmg_error *err)
{
	cpu_set_t affinity[WIRE_MAX_CPUS / CPU_SETSIZE];
	char text[RANGES_SIZE];

	if (sched_getaffinity(0, sizeof(affinity), affinity) < 0)
		return pmg_fail(err, -ENODEV, "cannot tell which CPUs you run on (%s); name them",
				strerror(errno));

	struct pmg_cpulist *list PMG_AUTO_FREE = list_new(machine);
	if (!list)
		return pmg_no_memory(err);

	for (size_t i = 0; i < machine->n_cpus; i++) {
		unsigned cpu = machine->cpus[i].domain[PMG_SCOPE_CPU];
		if (CPU_ISSET_S(cpu, sizeof(affinity), affinity))
			list->cpus[list->n++] = cpu;
	}
	if (!list->n)
		return pmg_fail(err, -ENODEV,
				"the daemon serves none of the CPUs that you run on; it serves %s",
				served_cpus(machine, text));
	*out = PMG_TAKE(list);
	return 0;
}
