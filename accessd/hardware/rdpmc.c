#include "accessd/hardware/rdpmc.h"

#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "accessd/device.h"
#include "accessd/state.h"

#define SWITCH "/sys/bus/event_source/devices/cpu/rdpmc"

#define SECRET_NAME_SIZE sizeof("/0123456789abcdef")

/* Anyone may enter the folder, and nobody else may list it. */
static bool make_private_folder(const char *path)
{
	struct stat status;

	mkdir(path, 0711);
	if (lstat(path, &status) < 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid())
		return false;
	return chmod(path, 0711) == 0;
}

/* Only clients with a grant are told the file's name. Returns its descriptor, or -1. */
static int create_lock(char path[WIRE_LOCK_SIZE], const char *socket)
{
	const size_t room = WIRE_LOCK_SIZE - SECRET_NAME_SIZE;
	char *absolute = realpath(socket, NULL);
	size_t length = snprintf(path, room, "%srdpmc", absolute ? absolute : socket);
	uint64_t secret;

	free(absolute);
	if (length >= room || !make_private_folder(path))
		return -1;
	if (getrandom(&secret, sizeof(secret), 0) != sizeof(secret))
		return -1;
	snprintf(path + length, SECRET_NAME_SIZE, "/%016" PRIx64, secret);
	int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || fchmod(fd, 0644) < 0 || write(fd, "", 1) != 1)
		return -1;
	return fd;
}

void rdpmc_open(struct rdpmc *rdpmc, int directory, const char *socket, bool on_demand)
{
	struct rdpmc_journal *journal =
		state_map(directory, "rdpmc", sizeof(*journal), &(size_t){ 1 });
	bool ours = on_demand || journal->raised;

	*rdpmc = (struct rdpmc){ device_open_file(SWITCH, ours ? O_RDWR : O_RDONLY), -1, journal };
	if (!ours || rdpmc->setting < 0)
		return;

	journal->lock[WIRE_LOCK_SIZE - 1] = '\0';
	rdpmc->lock = open(journal->lock, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	if (rdpmc->lock < 0 && journal->raised)
		log_line("the rdpmc lock is gone, so programs may still rely on rdpmc; " SWITCH
			 " stays at 2");
	if (rdpmc->lock < 0) {
		journal->raised = false;
		rdpmc->lock = create_lock(journal->lock, socket);
	}
	rdpmc->shown_raised = mmap(NULL, 1, PROT_WRITE, MAP_SHARED, rdpmc->lock, 0);
	if (rdpmc->shown_raised == MAP_FAILED)
		fatal("cannot create %s", journal->lock);
}

int rdpmc_setting(const struct rdpmc *rdpmc)
{
	uint64_t digit;

	if (device_read(rdpmc->setting, 0, 1, &digit) < 0)
		return -1;
	return (int)digit - '0';
}

bool rdpmc_can_raise(const struct rdpmc *rdpmc)
{
	return rdpmc->lock >= 0 && rdpmc_setting(rdpmc) == 1;
}

void rdpmc_raise(struct rdpmc *rdpmc)
{
	if (!rdpmc_can_raise(rdpmc))
		return;
	rdpmc->journal->raised = true;
	*rdpmc->shown_raised = device_write(rdpmc->setting, 0, 1, '2') == 0;
	log_line("%s the rdpmc switch", *rdpmc->shown_raised ? "raised" : "cannot raise");
}

bool rdpmc_lower(struct rdpmc *rdpmc)
{
	if (rdpmc->lock < 0 || !rdpmc->journal->raised || rdpmc->n_clients)
		return false;
	if (fcntl(rdpmc->lock, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) < 0)
		return true;
	*rdpmc->shown_raised = false;
	if (rdpmc_setting(rdpmc) == 2 && device_write(rdpmc->setting, 0, 1, '1') == 0)
		log_line("lowered the rdpmc switch");
	rdpmc->journal->raised = false;
	fcntl(rdpmc->lock, F_OFD_SETLK, &(struct flock){ .l_type = F_UNLCK });
	return false;
}
