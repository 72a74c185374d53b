#include "client/bindings/perfmon/linkage.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

#define THEIRS "liblikwid.so."

/* The loader has made the address of the strings absolute, in any file that needs others. */
static const char *strings_of(const ElfW(Dyn) * entry)
{
	for (; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_STRTAB)
			return (const char *)entry->d_un.d_ptr; // NOLINT(performance-no-int-to-ptr)
	return NULL;
}

static int look_in(struct dl_phdr_info *file, size_t size, void *context)
{
	const char **found = context;
	const ElfW(Dyn) *entries = NULL;

	(void)size;
	for (const ElfW(Phdr) *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum;
	     part++)
		if (part->p_type == PT_DYNAMIC) // NOLINTNEXTLINE(performance-no-int-to-ptr)
			entries = (const ElfW(Dyn) *)(file->dlpi_addr + part->p_vaddr);

	for (const ElfW(Dyn) *entry = entries; entry && entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag != DT_NEEDED)
			continue;
		const char *name = basename(strings_of(entries) + entry->d_un.d_val);
		if (strstr(name, "likwid.so")) {
			*found = name;
			return 1;
		}
	}
	return 0;
}

/* Such as "liblikwid.so.5.2" or "libpmugate-likwid.so.1"; NULL if no file needs one. */
static const char *needed_name(void)
{
	const char *name = NULL;

	dl_iterate_phdr(look_in, &name);
	return name;
}

bool pmg_likwid_is_linked(void)
{
	return needed_name() != NULL;
}

bool pmg_likwid_is_at_least(long major, long minor)
{
	const char *name = needed_name();
	char *end;

	if (!name || strncmp(name, THEIRS, strlen(THEIRS)) != 0)
		return false;
	long its_major = strtol(name + strlen(THEIRS), &end, 10);
	long its_minor = *end == '.' ? strtol(end + 1, NULL, 10) : 0;
	return its_major > major || (its_major == major && its_minor >= minor);
}
