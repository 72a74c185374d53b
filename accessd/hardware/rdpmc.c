#include "accessd/hardware/rdpmc.h"

#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "accessd/device.h"
#include "accessd/state.h"

#define SWITCH "/sys/bus/event_source/devices/cpu/rdpmc"

/* Only clients with a grant are told the file's name, and its folder cannot be listed. */
static int create_lock(char path[WIRE_LOCK_SIZE], const char *socket)
{
	char *absolute = realpath(socket, NULL);
	unsigned long long secret;
	struct stat status;

	int n = snprintf(path, WIRE_LOCK_SIZE - 18, "%srdpmc", absolute ? absolute : socket);
	free(absolute);
	mkdir(path, 0711);
	if (n >= WIRE_LOCK_SIZE - 18 || lstat(path, &status) < 0 || !S_ISDIR(status.st_mode) ||
	    status.st_uid != geteuid() || chmod(path, 0711) < 0 || getrandom(&secret, 8, 0) != 8)
		return -1;
	snprintf(path + n, 18, "/%016llx", secret);
	int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return fd < 0 || fchmod(fd, 0644) < 0 || write(fd, "", 1) != 1 ? -1 : fd;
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
	journal->raised &= rdpmc->lock >= 0;
	if (rdpmc->lock < 0)
		rdpmc->lock = create_lock(journal->lock, socket);
	rdpmc->shown_raised = mmap(NULL, 1, PROT_WRITE, MAP_SHARED, rdpmc->lock, 0);
	if (rdpmc->shown_raised == MAP_FAILED)
		fatal("cannot create %s", journal->lock);
}

int rdpmc_setting(const struct rdpmc *rdpmc)
{
	uint64_t digit;

	return device_read(rdpmc->setting, 0, 1, &digit) ? -1 : (int)digit - '0';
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
