/* Tells the threads that compute from those that serve a runtime, by the library that runs them. */
#include <fnmatch.h>
#include <link.h>
#include <stdint.h>
#include <string.h>

#include "client/pin/pin.h"
#include "client/pin/settings.h"

static const char *const service_libraries[] = {
	"libmpi[._-]*", "libmpich*",	     "libopen-pal*", "libopen-rte*", "libpmi*",
	"mca_*",	"libuc[mpst][._-]*", "libfabric*",   "libpsm*",	     "libcuda.*",
};

static const char *const openmp_libraries[] = { "libgomp*", "libomp[.-]*", "libiomp5*" };

static uint64_t n_created;
static __thread bool in_service __attribute__((tls_model("initial-exec")));

struct search {
	uintptr_t address;
	const char *library;
};

static int look_in(struct dl_phdr_info *object, size_t size, void *data)
{
	struct search *search = data;

	(void)size;
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		if (segment->p_type == PT_LOAD &&
		    search->address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
			search->library = basename(object->dlpi_name);
			return 1;
		}
	}
	return 0;
}

/* Gives "" for the program itself. dladdr() would wait for a dlopen() that may wait for us. */
static const char *library_of(void *(*routine)(void *))
{
	struct search search = { (uintptr_t)routine, "" };

	dl_iterate_phdr(look_in, &search);
	return search.library;
}

static bool is_among(const char *name, const char *const *patterns, size_t n)
{
	for (size_t i = 0; i < n; i++)
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	return false;
}

enum pin_kind pin_kind_of(void *(*routine)(void *), const pthread_attr_t *attributes)
{
	const char *library = library_of(routine), *skip = getenv(PIN_SKIP_VARIABLE);
	uint64_t number = __atomic_fetch_add(&n_created, 1, __ATOMIC_RELAXED);
	bool openmp = is_among(library, openmp_libraries, PMG_COUNT(openmp_libraries));
	bool serves;

	if (skip && *skip)
		serves = number < 64 && (strtoull(skip, NULL, 16) >> number & 1);
	else /* libomp gives its workers attributes, and the first of its hidden helpers none. */
		serves = in_service || (openmp && !attributes) ||
			 is_among(library, service_libraries, PMG_COUNT(service_libraries));
	if (serves)
		return PIN_SERVICE;
	return openmp ? PIN_TEAM : PIN_PLAIN;
}

void pin_mark_service(void)
{
	in_service = true;
}

void pin_kinds_forked(void)
{
	n_created = 0;
	in_service = false;
}
