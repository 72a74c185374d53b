#define FUSE_USE_VERSION 31
#include "tests/sim/mounted/files.h"

#include <err.h>
#include <errno.h>
#include <fuse_lowlevel.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/sim/mounted/drivers.h"
#include "tests/sim/mounted/paths.h"
#include "tests/sim/mounted/sysfs.h"
#include "tests/sim/mounted/tree.h"

/* In the FUSE directory a file is named by its index. Its inode number is that plus this. */
enum {
	FIRST_INODE = FUSE_ROOT_ID + 1,
};

struct file {
	char *path;
	const struct driver *driver;
	unsigned unit;
	mode_t mode;
	uid_t uid;
	gid_t gid;
};

static struct sim *machine;
static struct file *files;
static size_t file_count;

static void add(const char *path, mode_t mode, const struct driver *driver, unsigned unit)
{
	char *copy = strdup(path);

	files = reallocarray(files, file_count + 1, sizeof(*files));
	if (!files || !copy)
		err(EXIT_SETUP, "cannot list %s", path);
	files[file_count++] =
		(struct file){ .path = copy, .mode = mode, .driver = driver, .unit = unit };
}

static void add_text(const char *path, mode_t mode, void *context)
{
	(void)context;
	/* Nothing can be created in /proc, and what the host lacks needs no cover. */
	if (strncmp(path, "/proc/", 6) != 0 || access(path, F_OK) == 0)
		add(path, mode & ALLPERMS, &text_driver, 0);
}

static void list_files(const struct files_options *options)
{
	struct sim_pci_function functions[SIM_MAX_FUNCTIONS];
	int function_count = sim_pci_list(machine, functions);

	for (unsigned cpu = 0; cpu < sim_cpu_count(machine); cpu++) {
		if (!options->no_msr)
			add(PATH("/dev/cpu/%u/msr", cpu), 0600, &msr_driver, cpu);
		if (!options->no_cpuid)
			add(PATH("/dev/cpu/%u/cpuid", cpu), 0600, &cpuid_driver, cpu);
	}
	for (const struct sim_pci_function *it = functions; it < functions + function_count; it++) {
		add(PATH("/sys/bus/pci/devices/%s/config", PCI_NAME(it)), 0644, &config_driver,
		    it->handle);
		add(PATH("/proc/bus/pci/%02x/%02x.%x", it->bus, it->slot, it->function), 0644,
		    &config_driver, it->handle);
	}
	sim_file_list(machine, add_text, NULL);
}

static struct stat attributes(fuse_ino_t inode)
{
	if (inode == FUSE_ROOT_ID)
		return (struct stat){ .st_ino = inode, .st_mode = S_IFDIR | 0711, .st_nlink = 2 };

	const struct file *file = &files[inode - FIRST_INODE];
	return (struct stat){
		.st_ino = inode,
		.st_mode = S_IFREG | file->mode,
		.st_nlink = 1,
		.st_uid = file->uid,
		.st_gid = file->gid,
		.st_size = file->driver->size,
	};
}

static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
	char *end;
	unsigned long index = strtoul(name, &end, 10);

	if (parent != FUSE_ROOT_ID || *end || index >= file_count) {
		fuse_reply_err(request, ENOENT);
		return;
	}
	fuse_ino_t inode = index + FIRST_INODE;
	fuse_reply_entry(request, &(struct fuse_entry_param){ inode, .attr = attributes(inode) });
}

static void on_getattr(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *info)
{
	struct stat now = attributes(inode);

	(void)info;
	fuse_reply_attr(request, &now, 0);
}

/* chmod and chown, as a udev rule would use them. The kernel has checked who is asking. */
static void on_setattr(fuse_req_t request, fuse_ino_t inode, struct stat *wanted, int fields,
		       struct fuse_file_info *info)
{
	if (inode != FUSE_ROOT_ID) {
		struct file *file = &files[inode - FIRST_INODE];

		if (fields & FUSE_SET_ATTR_MODE)
			file->mode = wanted->st_mode & ALLPERMS;
		if (fields & FUSE_SET_ATTR_UID)
			file->uid = wanted->st_uid;
		if (fields & FUSE_SET_ATTR_GID)
			file->gid = wanted->st_gid;
	}
	on_getattr(request, inode, info);
}

/* FUSE does not pass capabilities on, but the caller is waiting for us and cannot change them. */
static uint64_t effective_capabilities(pid_t thread)
{
	static const char key[] = "CapEff:";
	FILE *status = fopen(PATH("/proc/%d/status", thread), "re");
	uint64_t set = 0;
	char line[256];

	if (!status)
		return 0;
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, key, strlen(key)))
			set = strtoull(line + strlen(key), NULL, 16);
	fclose(status);
	return set;
}

static struct access describe(const struct file *file, const struct fuse_file_info *info,
			      off_t offset, size_t size)
{
	return (struct access){
		.sim = machine,
		.path = file->path,
		.unit = file->unit,
		.capabilities = info->fh,
		.offset = offset,
		.size = size,
	};
}

static void on_open(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *info)
{
	const struct file *file = &files[inode - FIRST_INODE];

	info->fh = effective_capabilities(fuse_req_ctx(request)->pid);
	info->direct_io = true;

	struct access access = describe(file, info, 0, 0);
	int error = file->driver->open ? file->driver->open(&access) : 0;
	if (error < 0)
		fuse_reply_err(request, -error);
	else
		fuse_reply_open(request, info);
}

static void on_read(fuse_req_t request, fuse_ino_t inode, size_t size, off_t offset,
		    struct fuse_file_info *info)
{
	const struct file *file = &files[inode - FIRST_INODE];
	struct access access = describe(file, info, offset, size);
	char *data = malloc(size);
	ssize_t done = data ? file->driver->read(&access, data) : -ENOMEM;

	if (done < 0)
		fuse_reply_err(request, -done);
	else
		fuse_reply_buf(request, data, done);
	free(data);
}

static void on_write(fuse_req_t request, fuse_ino_t inode, const char *data, size_t size,
		     off_t offset, struct fuse_file_info *info)
{
	const struct file *file = &files[inode - FIRST_INODE];
	struct access access = describe(file, info, offset, size);
	ssize_t done = file->driver->write(&access, data);
	pid_t writer = fuse_req_ctx(request)->pid;

	/* Before the reply, so that the writer never runs another instruction. */
	if (access.kill && writer > 0)
		kill(writer, SIGKILL);
	if (done < 0)
		fuse_reply_err(request, -done);
	else
		fuse_reply_write(request, done);
}

static int serve(int fuse)
{
	static const struct fuse_lowlevel_ops operations = {
		.lookup = on_lookup,
		.getattr = on_getattr,
		.setattr = on_setattr,
		.open = on_open,
		.read = on_read,
		.write = on_write,
	};
	struct fuse_args arguments =
		FUSE_ARGS_INIT(1, ((char *[]){ program_invocation_name, NULL }));
	struct fuse_session *session =
		fuse_session_new(&arguments, &operations, sizeof(operations), NULL);

	/* libfuse takes this form of name to mean a descriptor that is mounted already. */
	if (!session || fuse_session_mount(session, PATH("/dev/fd/%d", fuse)) < 0)
		return EXIT_SETUP;
	return fuse_session_loop(session) < 0 ? EXIT_SETUP : 0;
}

static pid_t start_server(int fuse)
{
	pid_t parent = getpid(), server = fork();

	if (server < 0)
		err(EXIT_SETUP, "cannot start the file server");
	if (server)
		return server;

	/* Out of reach of Ctrl-C: the command still needs its devices to clean up. */
	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	_exit(getppid() == parent ? serve(fuse) : EXIT_SETUP);
}

pid_t files_mount(struct sim *sim, int fuse, const struct files_options *options)
{
	machine = sim;
	list_files(options);

	tree_directory(MOUNTED_FILES);
	if (mount("pmusim", MOUNTED_FILES, "fuse", MS_NOSUID | MS_NODEV,
		  PATH("fd=%d,rootmode=40000,user_id=%u,group_id=%u,allow_other,default_permissions",
		       fuse, geteuid(), getegid())) < 0)
		err(EXIT_UNSUPPORTED, "cannot mount a FUSE file system");
	pid_t server = start_server(fuse);
	/* If the server dies, its files must fail, not hang. */
	close(fuse);

	for (size_t i = 0; i < file_count; i++)
		tree_bind(files[i].path, PATH(MOUNTED_FILES "/%zu", i));
	return server;
}
