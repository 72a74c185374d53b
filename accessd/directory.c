#include "accessd/directory.h"

#include <dirent.h>
#include <sys/inotify.h>

static bool is_subdirectory(const struct dirent *entry)
{
	return entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
	       strcmp(entry->d_name, "..") != 0;
}

int directory_list(const char *path, directory_visitor *visit, void *context)
{
	DIR *directory = opendir(path);

	if (!directory)
		return -errno;
	for (;;) {
		errno = 0;
		const struct dirent *entry = readdir(directory);
		if (!entry)
			break;
		if (is_subdirectory(entry))
			visit(entry->d_name, entry->d_ino, context);
	}
	int error = errno;
	closedir(directory);
	return -error;
}

int directory_watcher(void)
{
	int watcher = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

	return watcher < 0 ? -errno : watcher;
}

int directory_watch(int watcher, const char *path)
{
	int number = inotify_add_watch(watcher, path, IN_CREATE | IN_DELETE | IN_MOVE | IN_MODIFY);

	return number < 0 ? -errno : number;
}

void directory_unwatch(int watcher, int number)
{
	inotify_rm_watch(watcher, number);
}

/* Events that do not fit stay for the next call, which then reports a change once more. */
bool directory_changed(int watcher)
{
	static char events[64 << 10];

	return read(watcher, events, sizeof(events)) > 0;
}
