/* Prints what LIKWID's calls tell of the machine, and tries its timer. It builds with any LIKWID.
 */
#include <likwid.h>
#include <stdio.h>
#include <time.h>

/* LIKWID 5.4 made the tags plain strings. */
#ifndef bdata
#define bdata(tag) (tag)
#endif

static void show_model(const CpuInfo *cpu)
{
	printf("model|%u|%u|%u|%d|%s\n", cpu->family, cpu->model, cpu->stepping, cpu->isIntel,
	       cpu->architecture);
	printf("names|%s|%s|%s\n", cpu->osname, cpu->name, cpu->short_name);
	printf("features|%s|%#llx\n", cpu->features, (unsigned long long)cpu->featureFlags);
	printf("counters|%u|%u|%u|%u|%d|%d\n", cpu->perf_version, cpu->perf_num_ctr,
	       cpu->perf_width_ctr, cpu->perf_num_fixed_ctr, cpu->supportUncore, cpu->turbo);
}

static void show_topology(const CpuTopology *node)
{
	printf("node|%u|%u|%u|%u|%u\n", node->numHWThreads, node->activeHWThreads, node->numSockets,
	       node->numCoresPerSocket, node->numThreadsPerCore);
	printf("dies|%u\n", node->numDies);
	for (const HWThread *cpu = node->threadPool; cpu < node->threadPool + node->numHWThreads;
	     cpu++)
		printf("cpu|%u|%u|%u|%u|%u|%u\n", cpu->apicId, cpu->threadId, cpu->coreId,
		       cpu->dieId, cpu->packageId, cpu->inCpuSet);
	for (const CacheLevel *cache = node->cacheLevels;
	     cache < node->cacheLevels + node->numCacheLevels; cache++)
		printf("cache|%u|%d|%u|%u|%u|%u|%u|%u\n", cache->level, (int)cache->type,
		       cache->size, cache->associativity, cache->sets, cache->lineSize,
		       cache->threads, cache->inclusive);
}

static void show_numa(const NumaTopology *numa)
{
	for (const NumaNode *node = numa->nodes; node < numa->nodes + numa->numberOfNodes; node++) {
		printf("numa|%u|%llu|", node->id, (unsigned long long)node->totalMemory);
		for (uint32_t i = 0; i < node->numberOfProcessors; i++)
			printf(" %u", node->processors[i]);
		putchar('|');
		for (uint32_t i = 0; i < node->numberOfDistances; i++)
			printf(" %u", node->distances[i]);
		putchar('\n');
	}
}

static void show_domains(const AffinityDomains *all)
{
	printf("domains|%u|%u|%u|%u|%u|%u\n", all->numberOfSocketDomains, all->numberOfNumaDomains,
	       all->numberOfProcessorsPerSocket, all->numberOfCacheDomains,
	       all->numberOfCoresPerCache, all->numberOfProcessorsPerCache);
	for (uint32_t i = 0; i < all->numberOfAffinityDomains; i++) {
		const AffinityDomain *domain = &all->domains[i];

		printf("domain|%s|%u|", bdata(domain->tag), domain->numberOfCores);
		for (uint32_t cpu = 0; cpu < domain->numberOfProcessors; cpu++)
			printf(" %d", domain->processorList[cpu]);
		putchar('\n');
	}
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* The timer's seconds lie between the sleep and the time around it. */
static void show_timer(void)
{
	TimerData timer;

	timer_init();
	double start = now();
	timer_start(&timer);
	timer_sleep(10000);
	timer_stop(&timer);
	double around = now() - start;
	printf("timer|0.01|%g|%g\n", timer_print(&timer), around);
	timer_reset(&timer);
	timer_finalize();
}

int main(void)
{
	if (topology_init() < 0 || numa_init() < 0)
		return 1;
	affinity_init();
	show_model(get_cpuInfo());
	show_topology(get_cpuTopology());
	show_numa(get_numaTopology());
	show_domains(get_affinityDomains());
	show_timer();
	affinity_finalize();
	numa_finalize();
	topology_finalize();
	return 0;
}
