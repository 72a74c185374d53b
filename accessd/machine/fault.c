#include "accessd/machine/fault.h"

/* A text may name one thing: the {box}, its {unit}, the {counter}, or the missing {grants}. */
/* clang-format off */
static const char *const texts[N_FAULTS] = {
	[FAULT_NONE] = "",
	[FAULT_LACKING] = "this chip has no {box}",
	[FAULT_PHANTOM] = "{box} does not answer, and parts of this model need not have it",
	[FAULT_NOT_FOUND] = "no {unit} was found on this socket; the firmware or a hypervisor may hide them",
	[FAULT_NOT_OFFERED] = "the CPU or a hypervisor does not offer this counter of {box}",
	[FAULT_NO_SOCKET] = "a {unit} is on a PCI bus whose socket cannot be told",
	[FAULT_BAD_TABLE] = "the firmware describes a {unit} that cannot be right, so none is touched; try a firmware update",
	[FAULT_NO_MMIO] = "each {unit} is reached through /dev/mem, which the daemon cannot map; it needs CAP_SYS_RAWIO, no lockdown, and perhaps iomem=relaxed",
	[FAULT_NO_IOMEM] = "/proc/iomem shows the daemon no RAM, so it cannot tell that a {unit} lies outside RAM; give it CAP_SYS_ADMIN and all of /proc",
	[FAULT_SWITCHED_OFF] = "{box} is left out by 'units' in the daemon's configuration",
	[FAULT_NO_DRIVER] = "the msr driver is not loaded; run 'modprobe msr' and restart the daemon",
	[FAULT_FILE_MODE] = "the daemon may not open the device file of {box}; start it as root, or with CAP_DAC_OVERRIDE",
	[FAULT_NO_RAWIO] = "the daemon lacks CAP_SYS_RAWIO for the msr devices; start it as root, or with that capability",
	[FAULT_NO_SYS_ADMIN] = "the daemon lacks CAP_SYS_ADMIN for PCI configuration space; start it as root, or with that capability",
	[FAULT_LOCKDOWN] = "kernel lockdown forbids writing to counters; boot without Secure Boot and without 'lockdown='",
	[FAULT_WRITES_OFF] = "the msr driver refuses writes; write 'on' to /sys/module/msr/parameters/allow_writes",
	[FAULT_OFFLINE] = "the CPU is or was offline",
	[FAULT_REJECTED] = "a register of {box} cannot be accessed; the CPU or a hypervisor refuses it",
	[FAULT_ALL_ONES] = "{box} reads as all ones; the firmware may have disabled it",
	[FAULT_DROPS_WRITES] = "{box} does not keep what is written to it",
	[FAULT_STAYS_FROZEN] = "{box} stays frozen",
	[FAULT_NO_TICKS] = "{box} does not count: it is frozen or switched off",
	[FAULT_READS_ZERO] = "{counter} always reads 0; this machine does not measure it",
	[FAULT_NO_READING] = "{box} has no valid reading",
	[FAULT_SATURATED] = "{counter} ran into its top, where it sticks",
	[FAULT_LATE] = "the daemon was stopped for so long that {counter} may have wrapped unseen",
	[FAULT_WATCHDOG] = "{counter} is held outside pmugate by the NMI watchdog, and no other counter is left; count one event fewer, or have root set kernel.nmi_watchdog=0",
	[FAULT_HELD_OUTSIDE] = "{counter} is held outside pmugate, and no other counter can stand in; wait for that tool to end",
	[FAULT_RESCTRL] = "the kernel's resctrl is mounted, and owns {box}; use that, or have root unmount it",
	[FAULT_NO_MOUNTS] = "the daemon cannot read /proc/self/mounts, so it cannot tell whether resctrl owns {box}; give it all of /proc",
	[FAULT_NO_TAG] = "every RMID is in use, or still holds cache lines of an earlier measurement; try again later",
	[FAULT_TAG_CAP] = "half of the RMIDs still hold cache lines of your earlier measurements; try again later",
	[FAULT_NO_ROOM] = "{box} had no free counter for this lease",
	[FAULT_PAUSED] = "the administrator paused pmugate",
	[FAULT_OTHER_PASS] = "the counters were counting other events in their turn",
	[FAULT_TAKEN] = "something outside pmugate took {counter}",
	[FAULT_REWRITTEN] = "something outside pmugate rewrote the control of {counter}",
	[FAULT_DISABLED] = "something outside pmugate cleared the global enable of {counter}",
	[FAULT_FROZEN] = "something outside pmugate froze {box}",
	[FAULT_ZEROED] = "something outside pmugate zeroed or overwrote {counter}",
	[FAULT_LEAKED_INTO] = "something outside pmugate uses {counter} of the sibling thread, and an erratum leaks counts between the two",
	[FAULT_NO_GRANT] = "not permitted without the grant '{grants}'; ask the administrator for it",
	[FAULT_REVOKED] = "the grant '{grants}' was revoked during the measurement",
	[FAULT_LEFT_CPUSET] = "the CPU left the caller's cpuset during the measurement",
	[FAULT_CALLER_GONE] = "the process that asked for the measurement ended or left its job",
};
/* clang-format on */

enum wire_status fault_status(enum fault fault)
{
	if (fault == FAULT_NONE)
		return WIRE_COUNTED;
	if (fault == FAULT_LACKING || fault == FAULT_PHANTOM)
		return WIRE_LACKING;
	return fault >= FAULT_REWRITTEN && fault <= FAULT_LEAKED_INTO ? WIRE_DISTURBED
								      : WIRE_UNAVAILABLE;
}

bool fault_fits_phantom(enum fault fault)
{
	return fault >= FAULT_REJECTED && fault <= FAULT_NO_TICKS;
}

enum wire_result fault_result(enum fault fault)
{
	if (fault >= FAULT_NO_GRANT)
		return WIRE_E_DENIED;
	return fault >= FAULT_WATCHDOG ? WIRE_E_BUSY : WIRE_E_UNAVAILABLE;
}

const char *cause_text(const struct cause *cause, char text[CAUSE_TEXT_SIZE])
{
	const struct pmg_unit *unit = cause->unit;
	const char *before = texts[cause->fault], *mark = strchrnul(before, '{');
	const char *after = *mark ? strchr(mark, '}') + 1 : "";
	char subject[64] = "";

	if (!strncmp(mark, "{grants}", 8))
		pmg_grants_text(cause->grants, subject);
	else if (!strncmp(mark, "{counter}", 9))
		pmg_counter_name(unit, cause->instance, cause->counter, subject);
	else if (!strncmp(mark, "{box}", 5) && unit->n_instances)
		snprintf(subject, sizeof(subject), "%s %u", unit->title, cause->instance);
	else if (*mark)
		snprintf(subject, sizeof(subject), "%s", unit->title);
	snprintf(text, CAUSE_TEXT_SIZE, "%.*s%s%s", (int)(mark - before), before, subject, after);
	return text;
}
