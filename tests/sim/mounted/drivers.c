#include "tests/sim/mounted/drivers.h"

#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/param.h>

enum {
	CONFIG_SIZE = 4096,
	CONFIG_PUBLIC_SIZE = 64,
	TEXT_LIMIT = 1 << 17,
};

static bool capable(const struct access *access, unsigned capability)
{
	return access->capabilities >> capability & 1;
}

static int written(struct access *access, int result)
{
	access->kill = result == SIM_KILL;
	return result;
}

static int msr_open(struct access *access)
{
	int error = sim_msr_open(access->sim, access->unit);

	if (error < 0)
		return error;
	return capable(access, CAP_SYS_RAWIO) ? 0 : -EPERM;
}

/* A longer transfer repeats the same register, and the offset is cut to 32 bits. */
static ssize_t msr_read(struct access *access, char *data)
{
	uint64_t value;

	if (access->size % sizeof(value))
		return -EINVAL;
	for (size_t done = 0; done < access->size; done += sizeof(value)) {
		int error = sim_msr_read(access->sim, access->unit, access->offset, &value);

		if (error < 0)
			return done ? (ssize_t)done : error;
		memcpy(data + done, &value, sizeof(value));
	}
	return access->size;
}

static ssize_t msr_write(struct access *access, const char *data)
{
	uint64_t value;

	if (access->size % sizeof(value))
		return sim_msr_may_write(access->sim) ?: -EINVAL;
	for (size_t done = 0; done < access->size && !access->kill; done += sizeof(value)) {
		memcpy(&value, data + done, sizeof(value));
		int result = sim_msr_write(access->sim, access->unit, access->offset, value);
		if (written(access, result) < 0)
			return done ? (ssize_t)done : result;
	}
	return access->size;
}

static int cpuid_open(struct access *access)
{
	return sim_cpu_online(access->sim, access->unit) ? 0 : -ENOENT;
}

/* The offset is leaf | subleaf << 32. A longer read goes on to the next leaves. */
static ssize_t cpuid_read(struct access *access, char *data)
{
	uint64_t position = access->offset;
	uint32_t regs[4];

	if (access->size % sizeof(regs))
		return -EINVAL;
	if (!sim_cpu_online(access->sim, access->unit))
		return -ENXIO;
	for (size_t done = 0; done < access->size; done += sizeof(regs), position++) {
		int error = sim_cpuid(access->sim, access->unit, position, position >> 32, regs);

		if (error < 0)
			return error;
		memcpy(data + done, regs, sizeof(regs));
	}
	return access->size;
}

static ssize_t cpuid_write(struct access *access, const char *data)
{
	(void)access;
	(void)data;
	return -EINVAL;
}

/* How many of the bytes asked for lie below @limit. */
static size_t size_below(const struct access *access, size_t limit)
{
	return access->offset < limit ? MIN(access->size, limit - access->offset) : 0;
}

static ssize_t config_read(struct access *access, char *data)
{
	bool privileged = capable(access, CAP_SYS_ADMIN);
	size_t size = size_below(access, privileged ? CONFIG_SIZE : CONFIG_PUBLIC_SIZE);

	for (size_t done = 0, part; done < size; done += part) {
		unsigned offset = access->offset + done, skip = offset % 4;
		uint32_t value;
		int error = sim_pci_read(access->sim, access->unit, offset - skip, &value);

		if (error < 0)
			return done || error == -ENODATA ? (ssize_t)done : error;
		part = MIN(4 - skip, size - done);
		memcpy(data + done, (char *)&value + skip, part);
	}
	return size;
}

static ssize_t config_write(struct access *access, const char *data)
{
	size_t size = size_below(access, CONFIG_SIZE);

	if (!size)
		return -EFBIG;
	for (size_t done = 0, part; done < size && !access->kill; done += part) {
		unsigned offset = access->offset + done, skip = offset % 4;
		uint32_t value = 0;

		/* The model has whole dwords only. */
		part = MIN(4 - skip, size - done);
		if (part < 4)
			sim_pci_read(access->sim, access->unit, offset - skip, &value);
		memcpy((char *)&value + skip, data + done, part);
		int result = sim_pci_write(access->sim, access->unit, offset - skip, value);
		if (written(access, result) < 0)
			return done ? (ssize_t)done : result;
	}
	return size;
}

static char text[TEXT_LIMIT];

static int text_open(struct access *access)
{
	ssize_t length = sim_file_read(access->sim, access->path, text, sizeof(text));

	return MIN(length, 0);
}

static ssize_t text_read(struct access *access, char *data)
{
	ssize_t length = sim_file_read(access->sim, access->path, text, sizeof(text));

	if (length < 0)
		return length;
	size_t size = size_below(access, length);
	if (size)
		memcpy(data, text + access->offset, size);
	return size;
}

static ssize_t text_write(struct access *access, const char *data)
{
	int result = sim_file_write(access->sim, access->path, data, access->size);

	return written(access, result) < 0 ? result : (ssize_t)access->size;
}

const struct driver msr_driver = { .open = msr_open, .read = msr_read, .write = msr_write };
const struct driver cpuid_driver = { .open = cpuid_open, .read = cpuid_read, .write = cpuid_write };
const struct driver config_driver = {
	.size = CONFIG_SIZE,
	.read = config_read,
	.write = config_write,
};
const struct driver text_driver = { .open = text_open, .read = text_read, .write = text_write };
