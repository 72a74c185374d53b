#include "tests/sim/mounted/tree.h"

#include <err.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

const char *tree_path(char *path, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(path, PATH_MAX, format, arguments);
	va_end(arguments);
	if (length >= PATH_MAX)
		errx(EXIT_SETUP, "the path %s... is too long", path);
	return path;
}

static void make_parents(const char *path)
{
	for (const char *end = strchr(path + 1, '/'); end; end = strchr(end + 1, '/')) {
		const char *parent = PATH("%.*s", (int)(end - path), path);

		if (mkdir(parent, 0755) < 0 && errno != EEXIST)
			err(EXIT_SETUP, "cannot make %s", parent);
	}
}

void tree_directory(const char *path)
{
	make_parents(PATH("%s/", path));
}

FILE *tree_create(const char *path)
{
	make_parents(path);
	FILE *file = fopen(path, "we");
	if (!file)
		err(EXIT_SETUP, "cannot create %s", path);
	return file;
}

void tree_close(FILE *file)
{
	if (ferror(file) || fclose(file))
		err(EXIT_SETUP, "cannot write a file of the simulated machine");
}

void tree_write(const char *path, const char *format, ...)
{
	FILE *file = tree_create(path);
	va_list arguments;

	va_start(arguments, format);
	vfprintf(file, format, arguments);
	va_end(arguments);
	tree_close(file);
}

void tree_link(const char *path, const char *target)
{
	make_parents(path);
	if (symlink(target, path) < 0)
		err(EXIT_SETUP, "cannot link %s", path);
}

void tree_copy(const char *path, const char *source)
{
	FILE *from = fopen(source, "re");
	if (!from)
		err(EXIT_SETUP, "cannot open %s", source);

	FILE *to = tree_create(path);
	char block[BUFSIZ];
	for (size_t size; (size = fread(block, 1, sizeof(block), from)) > 0;)
		fwrite(block, 1, size, to);
	if (ferror(from))
		err(EXIT_SETUP, "cannot read %s", source);
	fclose(from);
	tree_close(to);
}

void tree_cover(const char *path)
{
	if (mount("pmusim", path, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") < 0)
		err(EXIT_SETUP, "cannot cover %s", path);
}

void tree_bind(const char *path, const char *source)
{
	if (access(path, F_OK) < 0)
		tree_close(tree_create(path));
	if (mount(source, path, NULL, MS_BIND | MS_REC, NULL) < 0)
		err(EXIT_SETUP, "cannot mount %s on %s", source, path);
}

void tree_seal(const char *path)
{
	struct statvfs now;

	if (statvfs(path, &now) < 0)
		err(EXIT_SETUP, "cannot examine %s", path);
	/* A user namespace may not drop these. Their ST_ and MS_ values are the same. */
	unsigned long kept = now.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC);
	if (mount(NULL, path, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | kept, NULL) < 0)
		err(EXIT_SETUP, "cannot make %s read-only", path);
}
