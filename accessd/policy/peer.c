#include "accessd/policy/peer.h"

#include <mntent.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "accessd/device.h"
#include "accessd/machine/kernel.h"

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77
#endif
#define PF_EXITING 0x4

static bool lists_cpuset(char *list)
{
	return hasmntopt(&(struct mntent){ .mnt_opts = list }, "cpuset");
}

void cgroup_find_mounts(struct cgroup_mounts *mounts)
{
	char *rest = kernel_text("/proc/self/mounts"), path[sizeof(mounts->cpuset)], type[32],
	     options[512];

	for (char *line; (line = strsep(&rest, "\n"));) {
		if (sscanf(line, "%*s %255s %31s %511s", path, type, options) != 3)
			continue;
		if (!strcmp(type, "cgroup2") && !mounts->unified[0])
			memcpy(mounts->unified, path, sizeof(path));
		if (!strcmp(type, "cgroup") && lists_cpuset(options) && !mounts->cpuset[0])
			memcpy(mounts->cpuset, path, sizeof(path));
	}
}

static bool exists_under(const char *mount, const char *path)
{
	char file[PATH_MAX], first[1];

	return mount[0] &&
	       snprintf(file, sizeof(file), "%s%s/cgroup.procs", mount, path) < (int)sizeof(file) &&
	       device_read_file(AT_FDCWD, file, first, sizeof(first)) != -ENOENT;
}

bool cgroup_exists(const struct cgroup_mounts *mounts, const char *path)
{
	return exists_under(mounts->unified, path) || exists_under(mounts->cpuset, path);
}

bool cgroup_within(const char *path, const char *prefix)
{
	size_t length = strlen(prefix);

	return path[0] && !strncmp(path, prefix, length) && (path[length] == '/' || !path[length]);
}

bool confinement_within(const struct confinement *confinement, const char *path)
{
	return cgroup_within(confinement->cpuset, path) ||
	       cgroup_within(confinement->unified, path);
}

const char *confinement_path(const struct confinement *confinement)
{
	return confinement->cpuset[0] ? confinement->cpuset : confinement->unified;
}

/* Opens the directory in /proc of whoever has the pid now. */
static int open_pid(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d", pid);
	int process = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return process < 0 ? -errno : process;
}

/* If the peer's pidfd is still alive once the directory is open, the directory is the peer's. */
static int open_proven_by_pidfd(pid_t pid, int pidfd)
{
	int process = open_pid(pid);

	if (poll(&(struct pollfd){ .fd = pidfd, .events = POLLIN }, 1, 0) == 0)
		return process;
	if (process >= 0)
		close(process);
	return -ESRCH;
}

/* Without a pidfd, the directory's owner at least rules out another user's process. */
static int open_if_owned_by(pid_t pid, uid_t uid)
{
	int process = open_pid(pid);
	struct stat status;

	if (process < 0)
		return process;
	if (fstat(process, &status) == 0 && status.st_uid == uid)
		return process;
	close(process);
	return -ESRCH;
}

/*
 * Opens the peer's directory in /proc, or returns -errno. The pid may have gone to another process
 * since the connect, whose cpuset must not be taken for the peer's.
 */
static int open_process(const struct peer *peer, int socket)
{
	int pidfd;
	socklen_t size = sizeof(pidfd);

	if (peer->pid <= 0) /* it lives in a pid namespace that we cannot see */
		return -EXDEV;
	if (getsockopt(socket, SOL_SOCKET, SO_PEERPIDFD, &pidfd, &size) == 0) {
		int process = open_proven_by_pidfd(peer->pid, pidfd);
		close(pidfd);
		return process;
	}
	if (errno == ENOPROTOOPT) /* before Linux 6.5 */
		return open_if_owned_by(peer->pid, peer->uid);
	return -ESRCH;
}

bool peer_identify(struct peer *peer, int socket)
{
	static gid_t groups[1 + NGROUPS_MAX];
	struct ucred who;
	socklen_t size = NGROUPS_MAX * sizeof(gid_t);

	*peer = (struct peer){ .process = -ESRCH };
	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &who, &(socklen_t){ sizeof(who) }) < 0 ||
	    getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups + 1, &size) < 0)
		return false;
	groups[0] = who.gid;
	size += sizeof(gid_t);
	*peer = (struct peer){ who.uid, who.pid, malloc(size), size / sizeof(gid_t) };
	peer->process = open_process(peer, socket);
	if (!peer->groups)
		return false;
	memcpy(peer->groups, groups, size);
	return true;
}

void peer_free(struct peer *peer)
{
	if (peer->process >= 0)
		close(peer->process);
	free(peer->groups);
	free(peer->supposed_job);
}

/* Version 1 shows a process that is ending, or a zombie, in the root cgroup: with every CPU. */
static bool is_ending(int process)
{
	char text[1024];
	unsigned flags;

	if (device_read_file(process, "stat", text, sizeof(text)) < 0)
		return true;
	const char *after_name = strrchr(text, ')');
	if (!after_name || sscanf(after_name, ") %*c %*d %*d %*d %*d %*d %u", &flags) != 1)
		return true;
	return flags & PF_EXITING;
}

/* Each line is "ID:CONTROLLERS:PATH". That of version 2 has no controllers. */
static int read_paths(int process, struct confinement *confinement)
{
	char text[16 * PATH_MAX], *rest = text;

	if (process < 0)
		return process;
	ssize_t length = device_read_file(process, "cgroup", text, sizeof(text));
	if (length < 0)
		return length;
	if (is_ending(process))
		return -ESRCH;
	for (char *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");
		char *controllers = strsep(&line, ":");
		if (!line || (controllers[0] && !lists_cpuset(controllers)))
			continue;
		char *path = controllers[0] ? confinement->cpuset : confinement->unified;
		if (snprintf(path, PATH_MAX, "%s", line) >= PATH_MAX - 1 ||
		    cgroup_within(line, "/.."))
			return -EXDEV;
	}
	return 0;
}

/* A cgroup of version 2 without the cpuset controller has the CPUs of the nearest one above. */
static int read_cpuset(const struct cgroup_mounts *mounts, bool version1, const char *path,
		       struct wire_cpuset *cpus)
{
	const char *mount = version1 ? mounts->cpuset : mounts->unified;
	const char *file = version1 ? "cpuset.effective_cpus" : "cpuset.cpus.effective";
	bool in_root = strlen(path) <= 1;
	int error = -ENOENT;

	for (int length = in_root ? 0 : strlen(path); mount[0] && length >= 0; length--) {
		if (path[length] != '/' && path[length] != '\0')
			continue;
		error = parse_cpus(cpus, kernel_text("%s%.*s/%s", mount, length, path, file));
		if (error != -ENOENT || version1)
			break;
	}
	if (error != -ENOENT)
		return error;

	/* No file was found. That means "no cpuset" only if the cgroup itself was seen. */
	bool has_no_controller = !version1 && exists_under(mount, path);
	if (!in_root && !has_no_controller)
		return -ENOENT;
	memset(cpus, 0xff, sizeof(*cpus));
	return 0;
}

const char *cgroup_mount(const struct cgroup_mounts *mounts)
{
	return mounts->cpuset[0] ? mounts->cpuset : mounts->unified;
}

int cgroup_cpus(const struct cgroup_mounts *mounts, const char *path, struct wire_cpuset *cpus)
{
	int error = read_cpuset(mounts, mounts->cpuset[0], path, cpus);

	/* Under version 2, a cgroup that has just been removed would get its parent's CPUs. */
	if (!error && !exists_under(cgroup_mount(mounts), path))
		return -ENOENT;
	return error;
}

enum wire_result peer_confinement(const struct peer *peer, const struct cgroup_mounts *mounts,
				  struct confinement *confinement, struct refusal *why)
{
	confinement->cpuset[0] = confinement->unified[0] = '\0';
	int error = read_paths(peer->process, confinement);

	if (error == -EXDEV)
		return refuse(why, WIRE_E_DENIED,
			      "the daemon cannot see your process or your cgroup; it must run in "
			      "the host's pid and cgroup namespaces");
	if (error == -ENOENT || error == -EACCES || error == -EPERM)
		return refuse(why, WIRE_E_DENIED,
			      "the daemon cannot read your cpuset, since /proc is mounted with "
			      "hidepid; the administrator can add the daemon's user to that "
			      "mount's gid= group");
	if (error < 0)
		return refuse(why, WIRE_E_DENIED,
			      "the process that connected has ended; connect again");

	error = read_cpuset(mounts, confinement->cpuset[0], confinement_path(confinement),
			    &confinement->cpus);
	if (error < 0)
		return refuse(why, WIRE_E_DENIED,
			      "the daemon cannot read the cpuset of your cgroup %.200s (%s); ask "
			      "the administrator",
			      confinement_path(confinement), strerror(-error));
	return WIRE_OK;
}
