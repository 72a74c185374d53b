/* What the kernel's own files say. One that cannot be read gives no finding. */
#include <glob.h>
#include <linux/capability.h>
#include <mntent.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/base/paths.h"
#include "client/cli/doctor/doctor.h"

#define ALLOW_WRITES "/sys/module/msr/parameters/allow_writes"
#define LIKWID_LOCK "/var/run/likwid.lock"
#define LINE_SIZE 256

/* Returns @line, which is empty if the file cannot be read. */
static const char *first_line(const char *path, char line[LINE_SIZE])
{
	FILE *file = fopen(path, "re");

	if (!file || !fgets(line, LINE_SIZE, file))
		line[0] = '\0';
	if (file)
		fclose(file);
	line[strcspn(line, "\n")] = '\0';
	return line;
}

static bool exists(const char *path)
{
	return access(path, F_OK) == 0;
}

bool in_batch_job(void)
{
	return getenv("SLURM_JOB_ID") || getenv("PBS_JOBID") || getenv("LSB_JOBID");
}

void examine_socket(struct findings *findings, int code, const struct pmg_error *error)
{
	const char *path = pmg_socket_path();
	int status = pmg_exit_status(code);
	struct stat file;

	if (code != -ECONNREFUSED || stat(path, &file) < 0)
		finding_fail(findings, status, "daemon", "%s", error->message);
	else if (S_ISSOCK(file.st_mode))
		finding_fail(
			findings, status, "daemon",
			"the socket %s is stale: its daemon has ended; ask the administrator to start "
			"pmugate-accessd again, which also restores the registers",
			path);
	else
		finding_fail(findings, status, "daemon",
			     "%s is not a socket; set PMUGATE_SOCKET to that of pmugate-accessd",
			     path);
}

static void examine_msr_mode(struct findings *findings, const char *path)
{
	char owner[WIRE_NAME_SIZE];
	struct stat file;

	if (stat(path, &file) < 0)
		return;
	finding_add(
		findings, LEVEL_NOTE, "file-mode",
		"%s has mode %04o and belongs to %s; start the daemon as root, or with CAP_SYS_RAWIO, "
		"CAP_DAC_OVERRIDE and CAP_SYS_ADMIN",
		path, file.st_mode & 07777, pmg_user_name(file.st_uid, owner));
}

static void examine_driver(struct findings *findings)
{
	/* A driver that is built into an older kernel has a class but no module. */
	bool loaded = exists("/sys/class/msr") || exists("/sys/module/msr");
	glob_t devices = { 0 };

	glob("/dev/cpu/*/msr", 0, NULL, &devices);
	if (!loaded) {
		finding_fail(
			findings, CLI_EXIT_UNAVAILABLE, "msr",
			"the msr driver is not loaded; as root, run 'modprobe msr' before the daemon starts");
	} else if (!devices.gl_pathc) {
		finding_fail(
			findings, CLI_EXIT_UNAVAILABLE, "msr",
			"the msr driver is loaded, but there is no /dev/cpu/N/msr here; start the daemon "
			"on the host, not in a container");
	} else {
		finding_add(findings, LEVEL_OK, "msr",
			    "the driver is loaded, with devices for %zu CPUs", devices.gl_pathc);
		examine_msr_mode(findings, devices.gl_pathv[0]);
	}
	globfree(&devices);
}

/* Root passes its bounding set on to the daemon. Another user's says nothing about root's. */
static void examine_capabilities(struct findings *findings)
{
	static const struct {
		int number;
		const char *name, *purpose;
	} needed[] = {
		{ CAP_SYS_RAWIO, "CAP_SYS_RAWIO", "the msr devices" },
		{ CAP_SYS_ADMIN, "CAP_SYS_ADMIN", "the counters in PCI configuration space" },
	};

	for (size_t i = 0; i < PMG_COUNT(needed) && geteuid() == 0; i++)
		if (prctl(PR_CAPBSET_READ, needed[i].number, 0, 0, 0) == 0)
			finding_add(
				findings, LEVEL_WARNING, "capability",
				"a daemon started from here would lack %s, which it needs for %s; start it "
				"on the host, or add that capability",
				needed[i].name, needed[i].purpose);
}

void examine_writes(struct findings *findings)
{
	char line[LINE_SIZE];

	if (*first_line("/sys/kernel/security/lockdown", line) && !strstr(line, "[none]"))
		finding_fail(
			findings, CLI_EXIT_UNAVAILABLE, "lockdown",
			"kernel lockdown forbids writing to counters; boot without Secure Boot and "
			"without 'lockdown='");
	else if (*line)
		finding_add(findings, LEVEL_OK, "lockdown", "the kernel is not locked down");

	if (strcmp(first_line(ALLOW_WRITES, line), "off") == 0)
		finding_fail(findings, CLI_EXIT_UNAVAILABLE, "allow-writes",
			     "the msr driver refuses writes; write 'on' to " ALLOW_WRITES);
	else if (strcmp(line, "on") == 0)
		finding_add(findings, LEVEL_OK, "allow-writes", "the msr driver allows writes");
	else if (*line)
		finding_add(
			findings, LEVEL_NOTE, "allow-writes",
			"the kernel logs a warning for msr writes; to silence it, write 'on' to " ALLOW_WRITES);
	else if (exists(ALLOW_WRITES))
		finding_add(findings, LEVEL_NOTE, "allow-writes",
			    "only root can read " ALLOW_WRITES "; it must not be 'off'");
}

/* The kernel lists the option only where it hides something. */
static void examine_hidepid(struct findings *findings)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	bool hidden = false;

	if (!mounts)
		return;
	/* The last mount on a folder covers the others. */
	for (const struct mntent *mount; (mount = getmntent(mounts));)
		if (strcmp(mount->mnt_dir, "/proc") == 0)
			hidden = hasmntopt(mount, "hidepid");
	endmntent(mounts);

	if (hidden)
		finding_add(
			findings, LEVEL_WARNING, "hidepid",
			"/proc is mounted with hidepid, which hides callers' cpusets from the daemon; "
			"mount it with gid= and add the daemon's user to that group");
}

void examine_host(struct findings *findings)
{
	char line[LINE_SIZE];

	examine_driver(findings);
	examine_capabilities(findings);
	examine_writes(findings);
	examine_hidepid(findings);
	if (in_batch_job() && strcmp(first_line("/proc/self/cpuset", line), "/") == 0)
		finding_job_without_cpuset(findings);
	if (*first_line("/proc/sys/kernel/nmi_watchdog", line))
		finding_watchdog(findings, line[0] != '0');
	if (*first_line("/sys/bus/event_source/devices/cpu/rdpmc", line))
		finding_rdpmc(findings, line[0] - '0', false);
}

void examine_likwid(struct findings *findings)
{
	char owner[WIRE_NAME_SIZE];
	struct stat lock;

	if (stat(LIKWID_LOCK, &lock) == 0)
		finding_add(
			findings, LEVEL_WARNING, "likwid-lock",
			LIKWID_LOCK
			" lets %s run LIKWID, which overwrites counters without looking, so "
			"values can come back disturbed; use one tool at a time, with 'pmugate admin pause'",
			pmg_user_name(lock.st_uid, owner));
}
