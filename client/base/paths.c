#include "client/base/paths.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "accessd/protocol.h"

#define DATA_DIR "/share/pmugate"
#define MAX_LEVELS 3

static char data_dir[PATH_MAX + sizeof(DATA_DIR)] = DATA_DIR;

static const char *own_file(void)
{
	Dl_info info;
	struct link_map *map;

	/* The main program has no name in the link map. */
	if (dladdr1(data_dir, &info, (void **)&map, RTLD_DL_LINKMAP) && map->l_name[0])
		return map->l_name;
	return "/proc/self/exe";
}

static bool go_up(char *path)
{
	char *slash = strrchr(path, '/');
	if (slash)
		*slash = '\0';
	return slash != NULL;
}

static void find_data_dir(void)
{
	char folder[PATH_MAX], candidate[sizeof(data_dir)];

	if (!realpath(own_file(), folder) || !go_up(folder))
		return;
	for (int level = 1; level <= MAX_LEVELS && go_up(folder); level++) {
		snprintf(candidate, sizeof(candidate), "%s" DATA_DIR, folder);
		bool exists = access(candidate, F_OK) == 0;
		/* If none exists, messages should name the place where it belongs. */
		if (exists || level == 1)
			memcpy(data_dir, candidate, sizeof(data_dir));
		if (exists)
			return;
	}
}

const char *pmg_data_dir(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_data_dir);
	return data_dir;
}

bool pmg_socket_is_named(void)
{
	return strlen(secure_getenv("PMUGATE_SOCKET") ?: "") > 0;
}

const char *pmg_socket_path(void)
{
	const char *path = secure_getenv("PMUGATE_SOCKET");
	return path && *path ? path : WIRE_DEFAULT_SOCKET;
}
