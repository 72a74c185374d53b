#include "client/bindings/likwid/loader.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "client/pmugate-marker.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const struct pmg_perfmon *loaded;
static int n_switches = PMG_NO_MARKERS;

/* This file is installed in two folders, but the marker library, which it needs, in one. */
static const struct pmg_perfmon *load(void)
{
	char folder[PATH_MAX], path[PATH_MAX + sizeof("/" PMG_PERFMON_FILE)];
	void *markers = dlopen("libpmugate-marker.so.1", RTLD_LAZY | RTLD_NOLOAD);

	if (!markers)
		return NULL;
	int r = dlinfo(markers, RTLD_DI_ORIGIN, folder);
	dlclose(markers);
	if (r < 0)
		return NULL;

	snprintf(path, sizeof(path), "%s/" PMG_PERFMON_FILE, folder);
	void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	if (!library)
		return NULL;
	const struct pmg_perfmon *calls = dlsym(library, PMG_PERFMON_SYMBOL);
	if (calls && strcmp(calls->release, PMG_VERSION) == 0)
		return calls;
	dlclose(library);
	return NULL;
}

const struct pmg_perfmon *pmg_perfmon_enter(void)
{
	pthread_mutex_lock(&lock);
	if (!loaded)
		loaded = load();
	if (loaded)
		loaded->follow_markers(n_switches, pmg_marker_event);
	return loaded;
}

void pmg_perfmon_leave(void)
{
	pthread_mutex_unlock(&lock);
}

void pmg_note_markers_on(void)
{
	pthread_mutex_lock(&lock);
	if (n_switches == PMG_NO_MARKERS)
		n_switches = 0;
	pthread_mutex_unlock(&lock);
}

void pmg_note_marker_switch(void)
{
	pthread_mutex_lock(&lock);
	n_switches = n_switches == PMG_NO_MARKERS ? 1 : n_switches + 1;
	pthread_mutex_unlock(&lock);
}
