/* get_affinityDomains(). A domain has the CPUs that its tag stands for in a CPU list. */
#include "client/base/arena.h"
#include "client/bindings/likwid/likwid.h"
#include "client/bindings/perfmon/linkage.h"
#include "client/bindings/perfmon/machine.h"
#include "client/machine/cpulist.h"

/* From LIKWID 5.4 on, a tag is a plain string, and the domains of GPUs are counted too. */
struct newer_domain {
	const char *tag;
	uint32_t n_cpus, n_cores;
	int *cpus;
};

struct newer_domains {
	uint32_t n_sockets, n_numa_nodes, cpus_per_socket;
	uint32_t n_caches, cores_per_cache, cpus_per_cache;
	uint32_t n_nvidia_gpus, n_amd_gpus;
	uint32_t n_domains;
	struct newer_domain *domains;
};

static AffinityDomains all; /* without domains until they are known */
static struct newer_domains newer;
static struct pmg_arena arena;

static void add_domain(const struct pmg_machine *machine, const char *tag)
{
	AffinityDomain *domain = &all.domains[all.numberOfAffinityDomains++];
	struct pmg_cpulist *list PMG_AUTO_FREE = NULL;
	uint32_t last_core = UINT32_MAX;

	if (!PMG_ARENA_ARRAY(&arena, domain->tag, 1))
		return;
	/* To bstrlib, a negative room marks a string that may be neither changed nor freed. */
	*domain->tag = (struct tagbstring){ -1, (int)strlen(tag), (unsigned char *)tag };

	/* Any other failure says that the caller may run on none of its CPUs. */
	if (pmg_cpulist_parse(machine, tag, &list, NULL) == -ENOMEM)
		arena.out_of_memory = true;
	if (!list || !PMG_ARENA_ARRAY(&arena, domain->processorList, list->n))
		return;
	for (size_t i = 0; i < list->n; i++) {
		uint32_t core = pmg_machine_cpu(machine, list->cpus[i])->domain[PMG_SCOPE_CORE];

		domain->processorList[domain->numberOfProcessors++] = (int)list->cpus[i];
		if (core != last_core)
			domain->numberOfCores++;
		last_core = core;
	}
}

static void add_scope(const struct pmg_machine *machine, enum pmg_scope scope, char letter)
{
	struct wire_cpuset ids = { 0 };

	for (size_t i = 0; i < machine->n_cpus; i++)
		wire_cpuset_add(&ids, machine->cpus[i].domain[scope]);
	for (unsigned id = 0; id < WIRE_MAX_CPUS; id++)
		if (wire_cpuset_has(&ids, id))
			add_domain(machine, pmg_arena_format(&arena, "%c%u", letter, id));
}

static void describe(const struct pmg_machine *machine, const NumaTopology *numa)
{
	uint32_t cpus_per_cache = pmg_cpus_per_domain(machine, PMG_SCOPE_L3);

	all = (AffinityDomains){
		.numberOfSocketDomains = (uint32_t)machine->n_domains[PMG_SCOPE_SOCKET],
		.numberOfNumaDomains = numa->numberOfNodes,
		.numberOfProcessorsPerSocket = pmg_cpus_per_domain(machine, PMG_SCOPE_SOCKET),
		.numberOfCacheDomains = (uint32_t)machine->n_domains[PMG_SCOPE_L3],
		.numberOfCoresPerCache =
			cpus_per_cache / pmg_cpus_per_domain(machine, PMG_SCOPE_CORE),
		.numberOfProcessorsPerCache = cpus_per_cache,
	};
	/* No scope has more domains than there are CPUs. */
	if (!PMG_ARENA_ARRAY(&arena, all.domains, 1 + 3 * machine->n_cpus + numa->numberOfNodes))
		return;
	add_domain(machine, pmg_arena_text(&arena, "N"));
	add_scope(machine, PMG_SCOPE_SOCKET, 'S');
	add_scope(machine, PMG_SCOPE_DIE, 'D');
	add_scope(machine, PMG_SCOPE_L3, 'C');
	for (uint32_t i = 0; i < numa->numberOfNodes; i++)
		add_domain(machine, pmg_arena_format(&arena, "M%u", numa->nodes[i].id));
}

static void describe_as_newer(void)
{
	newer = (struct newer_domains){
		.n_sockets = all.numberOfSocketDomains,
		.n_numa_nodes = all.numberOfNumaDomains,
		.cpus_per_socket = all.numberOfProcessorsPerSocket,
		.n_caches = all.numberOfCacheDomains,
		.cores_per_cache = all.numberOfCoresPerCache,
		.cpus_per_cache = all.numberOfProcessorsPerCache,
		.n_domains = all.numberOfAffinityDomains,
	};
	if (!PMG_ARENA_ARRAY(&arena, newer.domains, newer.n_domains))
		return;
	for (uint32_t i = 0; i < newer.n_domains; i++) {
		const AffinityDomain *domain = &all.domains[i];

		newer.domains[i] =
			(struct newer_domain){ bdata(domain->tag), domain->numberOfProcessors,
					       domain->numberOfCores, domain->processorList };
	}
}

void affinity_finalize(void)
{
	pmg_arena_clear(&arena);
	arena = (struct pmg_arena){ 0 };
	all = (AffinityDomains){ 0 };
}

int affinity_init(void)
{
	struct pmg_machine *machine PMG_AUTO_FREE = NULL;

	if (all.domains)
		return 0;
	int r = numa_init();
	if (r < 0)
		return r;
	r = pmg_describe_machine(&machine);
	if (r < 0)
		return r;

	describe(machine, get_numaTopology());
	if (!arena.out_of_memory)
		describe_as_newer();
	if (!arena.out_of_memory)
		return 0;
	affinity_finalize();
	return -ENOMEM;
}

AffinityDomains_t get_affinityDomains(void)
{
	if (affinity_init() < 0)
		return NULL;
	return pmg_likwid_is_at_least(5, 4) ? (AffinityDomains_t)&newer : &all;
}
