#include "tests/sim/mounted/namespace.h"

#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/sim/mounted/paths.h"
#include "tests/sim/mounted/tree.h"

static int fuse = -1;

static void write_own(const char *name, const char *text)
{
	int fd = open(PATH("/proc/self/%s", name), O_WRONLY | O_CLOEXEC);

	if (fd < 0 || dprintf(fd, "%s", text) < 0)
		err(EXIT_UNSUPPORTED, "cannot set the %s of a user namespace", name);
	close(fd);
}

static void unshare_mounts(void)
{
	uid_t uid = geteuid();
	gid_t gid = getegid();

	if (unshare(CLONE_NEWNS) < 0) {
		if (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0)
			err(EXIT_UNSUPPORTED, "neither root nor allowed a user namespace");
		write_own("setgroups", "deny");
		write_own("uid_map", PATH("0 %u 1", uid));
		write_own("gid_map", PATH("0 %u 1", gid));
	}
	/* Without this, the mounts that follow would spread to the host. */
	if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
		err(EXIT_UNSUPPORTED, "cannot make the mounts private");
}

static void cover_dev(void)
{
	static const char *const kept[] = { "null",    "zero", "full", "random",
					    "urandom", "tty",  "pts",  "shm" };
	static const char *const links[][2] = {
		{ "/dev/fd", "/proc/self/fd" },	      { "/dev/stdin", "/proc/self/fd/0" },
		{ "/dev/stdout", "/proc/self/fd/1" }, { "/dev/stderr", "/proc/self/fd/2" },
		{ "/dev/ptmx", "pts/ptmx" },
	};
	int host = open("/dev", O_PATH | O_CLOEXEC);

	if (host < 0)
		err(EXIT_SETUP, "cannot open /dev");
	tree_cover("/dev");
	for (size_t i = 0; i < sizeof(kept) / sizeof(*kept); i++) {
		const char *path = PATH("/dev/%s", kept[i]);
		struct stat node;

		if (fstatat(host, kept[i], &node, 0) < 0)
			continue;
		if (S_ISDIR(node.st_mode))
			tree_directory(path);
		tree_bind(path, PATH("/proc/self/fd/%d/%s", host, kept[i]));
	}
	close(host);
	for (size_t i = 0; i < sizeof(links) / sizeof(*links); i++)
		tree_link(links[i][0], links[i][1]);
}

void namespace_enter(void)
{
	char directory[PATH_MAX];

	if (!getcwd(directory, sizeof(directory)))
		err(EXIT_SETUP, "cannot name the working directory");
	unshare_mounts();

	/* The kernel wants it opened in the user namespace that mounts it. */
	fuse = open("/dev/fuse", O_RDWR | O_CLOEXEC);
	if (fuse < 0)
		err(EXIT_UNSUPPORTED, "cannot open /dev/fuse");

	cover_dev();
	tree_cover("/sys");
	/* The parent, since a host without PCI has no /proc/bus/pci to mount on. */
	tree_cover("/proc/bus");
	tree_bind("/proc/sys", "/proc/sys");
	tree_seal("/proc/sys");

	/* A working directory inside a covered one would still show the host's files. */
	if (chdir(directory) < 0)
		err(EXIT_SETUP, "the working directory %s is hidden; start elsewhere", directory);
}

int namespace_fuse(void)
{
	return fuse;
}

void namespace_preload(const char *library)
{
	/* A copy, since other users may not be able to reach the build directory. */
	tree_copy(MOUNTED_PRELOAD, library);
	tree_write(MOUNTED_DIR "/etc/ld.so.preload", "%s\n", MOUNTED_PRELOAD);
	tree_directory(MOUNTED_DIR "/work");
	if (mount("pmusim", "/etc", "overlay", 0,
		  "lowerdir=/etc,upperdir=" MOUNTED_DIR "/etc,workdir=" MOUNTED_DIR "/work") < 0)
		err(EXIT_UNSUPPORTED, "cannot mount an overlay on /etc");
}
