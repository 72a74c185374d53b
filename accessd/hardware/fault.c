#include "accessd/hardware/fault.h"

/* What stands for the %s of a text. */
enum subject {
	BOX,
	UNIT,
	COUNTER,
	GRANTS
};

/* clang-format off */
static const struct {
	enum subject subject;
	const char *text;
} faults[N_FAULTS] = {
	[FAULT_NONE] = { BOX, "" },
	[FAULT_LACKING] = { BOX, "this chip has no %s" },
	[FAULT_PHANTOM] = { BOX, "%s does not answer, and parts of this model need not have it" },
	[FAULT_NOT_FOUND] = { UNIT, "no %s was found on this socket; the firmware or a hypervisor may hide them" },
	[FAULT_NOT_OFFERED] = { BOX, "the CPU or a hypervisor does not offer this counter of %s" },
	[FAULT_NO_SOCKET] = { UNIT, "a %s is on a PCI bus whose socket cannot be told" },
	[FAULT_BAD_TABLE] = { UNIT, "the firmware describes a %s that cannot be right, so none is touched; try a firmware update" },
	[FAULT_NO_MMIO] = { UNIT, "each %s is reached through /dev/mem, which the daemon cannot map; it needs CAP_SYS_RAWIO, no lockdown, and perhaps iomem=relaxed" },
	[FAULT_NO_IOMEM] = { UNIT, "/proc/iomem shows the daemon no RAM, so it cannot tell that a %s lies outside RAM; give it CAP_SYS_ADMIN and all of /proc" },
	[FAULT_NO_MOUNTS] = { BOX, "the daemon cannot read /proc/self/mounts, so it cannot tell whether resctrl owns %s; give it all of /proc" },
	[FAULT_SWITCHED_OFF] = { BOX, "%s is left out by 'units' in the daemon's configuration" },
	[FAULT_NO_DRIVER] = { BOX, "the msr driver is not loaded; run 'modprobe msr' and restart the daemon" },
	[FAULT_FILE_MODE] = { BOX, "the daemon may not open the device file of %s; start it as root, or with CAP_DAC_OVERRIDE" },
	[FAULT_NO_RAWIO] = { BOX, "the daemon lacks CAP_SYS_RAWIO for the msr devices; start it as root, or with that capability" },
	[FAULT_NO_SYS_ADMIN] = { BOX, "the daemon lacks CAP_SYS_ADMIN for PCI configuration space; start it as root, or with that capability" },
	[FAULT_LOCKDOWN] = { BOX, "kernel lockdown forbids writing to counters; boot without Secure Boot and without 'lockdown='" },
	[FAULT_WRITES_OFF] = { BOX, "the msr driver refuses writes; write 'on' to /sys/module/msr/parameters/allow_writes" },
	[FAULT_REJECTED] = { BOX, "a register of %s cannot be accessed; the CPU or a hypervisor refuses it" },
	[FAULT_OFFLINE] = { BOX, "the CPU is or was offline" },
	[FAULT_ALL_ONES] = { BOX, "%s reads as all ones; the firmware may have disabled it" },
	[FAULT_DROPS_WRITES] = { BOX, "%s does not keep what is written to it" },
	[FAULT_STAYS_FROZEN] = { BOX, "%s stays frozen" },
	[FAULT_NO_TICKS] = { BOX, "%s does not count: it is frozen or switched off" },
	[FAULT_READS_ZERO] = { COUNTER, "%s always reads 0; this machine does not measure it" },
	[FAULT_NO_READING] = { BOX, "%s has no valid reading" },
	[FAULT_SATURATED] = { COUNTER, "%s ran into its top, where it sticks" },
	[FAULT_LATE] = { COUNTER, "the daemon was stopped for so long that %s may have wrapped unseen" },
	[FAULT_WATCHDOG] = { COUNTER, "%s is held outside pmugate by the NMI watchdog, and no other counter is left; count one event fewer, or have root set kernel.nmi_watchdog=0" },
	[FAULT_HELD_OUTSIDE] = { COUNTER, "%s is held outside pmugate, and no other counter can stand in; wait for that tool to end" },
	[FAULT_RESCTRL] = { BOX, "the kernel's resctrl is mounted, and owns %s; use that, or have root unmount it" },
	[FAULT_NO_TAG] = { BOX, "every RMID is in use, or still holds cache lines of an earlier measurement; try again later" },
	[FAULT_TAG_CAP] = { BOX, "half of the RMIDs still hold cache lines of your earlier measurements; try again later" },
	[FAULT_NO_ROOM] = { BOX, "%s had no free counter for this lease" },
	[FAULT_PAUSED] = { BOX, "the administrator paused pmugate" },
	[FAULT_OTHER_PASS] = { BOX, "the counters were counting other events in their turn" },
	[FAULT_TAKEN] = { COUNTER, "something outside pmugate took %s" },
	[FAULT_REWRITTEN] = { COUNTER, "something outside pmugate rewrote the control of %s" },
	[FAULT_DISABLED] = { COUNTER, "something outside pmugate cleared the global enable of %s" },
	[FAULT_FROZEN] = { BOX, "something outside pmugate froze %s" },
	[FAULT_ZEROED] = { COUNTER, "something outside pmugate zeroed or overwrote %s" },
	[FAULT_LEAKED_INTO] = { COUNTER, "something outside pmugate uses %s of the sibling thread, and an erratum leaks counts between the two" },
	[FAULT_NO_GRANT] = { GRANTS, "not permitted without the grant '%s'; ask the administrator for it" },
	[FAULT_REVOKED] = { GRANTS, "the grant '%s' was revoked during the measurement" },
	[FAULT_LEFT_CPUSET] = { BOX, "the CPU left the caller's cpuset during the measurement" },
	[FAULT_CALLER_GONE] = { BOX, "the process that asked for the measurement ended or left its job" },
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

enum wire_result fault_result(enum fault fault)
{
	if (fault >= FAULT_NO_GRANT)
		return WIRE_E_DENIED;
	return fault >= FAULT_WATCHDOG ? WIRE_E_BUSY : WIRE_E_UNAVAILABLE;
}

const char *cause_text(const struct cause *cause, char text[CAUSE_TEXT_SIZE])
{
	const struct pmg_unit *unit = cause->unit;
	enum subject kind = faults[cause->fault].subject;
	char subject[64];

	if (kind == GRANTS)
		pmg_grants_text(cause->grants, subject);
	else if (kind == COUNTER)
		pmg_counter_name(unit, cause->instance, cause->counter, subject);
	else if (kind == BOX && unit->n_instances)
		snprintf(subject, sizeof(subject), "%s %u", unit->title, cause->instance);
	else
		snprintf(subject, sizeof(subject), "%s", unit->title);
	snprintf(text, CAUSE_TEXT_SIZE, faults[cause->fault].text, subject);
	return text;
}
