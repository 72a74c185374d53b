#include "accessd/machine/fault.h"

struct fault_row {
	enum wire_fault code;
	enum wire_status status;
	enum wire_result result;
	enum {
		LASTS,
		PASSES,
		WAITED_OUT, /* it lasts for this lease, but a request may wait for it to end */
	} course;
	/* It may name one thing: the {box}, its {unit}, the {counter}, or the missing {grants}. */
	const char *text;
};

/* clang-format off */
static const struct fault_row faults[N_FAULTS] = {
	[FAULT_NONE] = { WIRE_FAULT_NONE, WIRE_COUNTED, WIRE_E_UNAVAILABLE, LASTS, "" },
	[FAULT_LACKING] = { WIRE_FAULT_ABSENT, WIRE_LACKING, WIRE_E_UNAVAILABLE, LASTS,
		"this chip has no {box}" },
	[FAULT_PHANTOM] = { WIRE_FAULT_ABSENT, WIRE_LACKING, WIRE_E_UNAVAILABLE, LASTS,
		"{box} does not answer, and parts of this model need not have it" },
	[FAULT_NOT_FOUND] = { WIRE_FAULT_ABSENT, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"no {unit} was found on this socket; the firmware or a hypervisor may hide them" },
	[FAULT_NO_INSTANCE] = { WIRE_FAULT_ABSENT, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"this chip has no {unit}" },
	[FAULT_NOT_OFFERED] = { WIRE_FAULT_ABSENT, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"the CPU or a hypervisor does not offer this counter of {box}" },
	[FAULT_TOO_FEW] = { WIRE_FAULT_ABSENT, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"{box} has fewer counters here than on other machines of this model, and none is left; count fewer events at once" },
	[FAULT_NO_CHANNEL] = { WIRE_FAULT_ABSENT, WIRE_LACKING, WIRE_E_UNAVAILABLE, LASTS,
		"this chip has no such memory channel" },
	[FAULT_UNKNOWN_CHANNELS] = { WIRE_FAULT_ABSENT, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"it is not known what the events of {unit} count on this part, so no number is given" },
	[FAULT_UNREAL_NUMA] = { WIRE_FAULT_UNREACHABLE, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"{unit} depends on sub-NUMA clustering, which this kernel hides; boot without numa=off, numa=fake and the like" },
	[FAULT_ODD_CACHE] = { WIRE_FAULT_ABSENT, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"CPUID shares an L3 among more cores than this model can, so {unit} would count only some; a hypervisor may show several caches as one" },
	[FAULT_DRAM_ENERGY] = { WIRE_FAULT_ABSENT, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"on this model only the energy of the package and the cores can be trusted; for DRAM, see the kernel's /sys/class/powercap" },
	[FAULT_DEAD_TABLE] = { WIRE_FAULT_UNREACHABLE, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"a discovery table of this socket is empty, so a sum might miss a {unit}; try a firmware update" },
	[FAULT_NO_SOCKET] = { WIRE_FAULT_UNREACHABLE, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"a {unit} is on a PCI bus whose socket cannot be told" },
	[FAULT_BAD_TABLE] = { WIRE_FAULT_UNREACHABLE, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"the firmware describes a {unit} that cannot be right, so none is touched; try a firmware update" },
	[FAULT_NO_MMIO] = { WIRE_FAULT_UNREACHABLE, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"each {unit} is reached through /dev/mem, which the daemon cannot map; it needs CAP_SYS_RAWIO, no lockdown, and perhaps iomem=relaxed" },
	[FAULT_NO_IOMEM] = { WIRE_FAULT_UNREACHABLE, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"/proc/iomem shows the daemon no RAM, so it cannot tell that a {unit} lies outside RAM; give it CAP_SYS_ADMIN and all of /proc" },
	[FAULT_SWITCHED_OFF] = { WIRE_FAULT_UNREACHABLE, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"{box} is left out by 'units' in the daemon's configuration" },
	[FAULT_NO_DRIVER] = { WIRE_FAULT_UNREACHABLE, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"the msr driver is not loaded; run 'modprobe msr' and restart the daemon" },
	[FAULT_FILE_MODE] = { WIRE_FAULT_UNREACHABLE, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"the daemon may not open the device file of {box}; start it as root, or with CAP_DAC_OVERRIDE" },
	[FAULT_NO_RAWIO] = { WIRE_FAULT_UNREACHABLE, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"the daemon lacks CAP_SYS_RAWIO for the msr devices; start it as root, or with that capability" },
	[FAULT_NO_SYS_ADMIN] = { WIRE_FAULT_UNREACHABLE, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"the daemon lacks CAP_SYS_ADMIN for PCI configuration space; start it as root, or with that capability" },
	[FAULT_LOCKDOWN] = { WIRE_FAULT_UNREACHABLE, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"kernel lockdown forbids writing to counters; boot without Secure Boot and without 'lockdown='" },
	[FAULT_WRITES_OFF] = { WIRE_FAULT_UNREACHABLE, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"the msr driver refuses writes; write 'on' to /sys/module/msr/parameters/allow_writes" },
	[FAULT_OFFLINE] = { WIRE_FAULT_UNREACHABLE, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, PASSES,
		"the CPU is or was offline" },
	[FAULT_REJECTED] = { WIRE_FAULT_DEAD, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"a register of {box} cannot be accessed; the CPU or a hypervisor refuses it" },
	[FAULT_ALL_ONES] = { WIRE_FAULT_DEAD, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"{box} reads as all ones; the firmware may have disabled it" },
	[FAULT_DROPS_WRITES] = { WIRE_FAULT_DEAD, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"{box} does not keep what is written to it" },
	[FAULT_STAYS_FROZEN] = { WIRE_FAULT_DEAD, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"{box} stays frozen" },
	[FAULT_NO_TICKS] = { WIRE_FAULT_DEAD, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"{box} does not count: it is frozen or switched off" },
	[FAULT_READS_ZERO] = { WIRE_FAULT_ABSENT, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"{counter} always reads 0; this machine does not measure it" },
	[FAULT_NO_READING] = { WIRE_FAULT_LOST, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"{box} has no valid reading" },
	[FAULT_SATURATED] = { WIRE_FAULT_LOST, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"{counter} ran into its top, where it sticks" },
	[FAULT_LATE] = { WIRE_FAULT_LOST, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, PASSES,
		"the daemon was stopped for so long that {counter} may have wrapped unseen" },
	[FAULT_WATCHDOG] = { WIRE_FAULT_HELD, WIRE_UNAVAILABLE, WIRE_E_BUSY, LASTS,
		"{counter} is held outside pmugate by the NMI watchdog, and no other counter is left; count one event fewer, or have root set kernel.nmi_watchdog=0" },
	[FAULT_HELD_OUTSIDE] = { WIRE_FAULT_HELD, WIRE_UNAVAILABLE, WIRE_E_BUSY, WAITED_OUT,
		"{counter} is held outside pmugate, and no other counter can stand in; wait for that tool to end" },
	[FAULT_RESCTRL] = { WIRE_FAULT_HELD, WIRE_UNAVAILABLE, WIRE_E_BUSY, PASSES,
		"the kernel's resctrl is mounted, and owns {box}; use that, or have root unmount it" },
	[FAULT_NO_MOUNTS] = { WIRE_FAULT_UNREACHABLE, WIRE_UNAVAILABLE, WIRE_E_BUSY, PASSES,
		"the daemon cannot read /proc/self/mounts, so it cannot tell whether resctrl owns {box}; give it all of /proc" },
	[FAULT_ASSIGNMENT_MODE] = { WIRE_FAULT_UNREACHABLE, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, PASSES,
		"the kernel has switched on assignable bandwidth counters (ABMC), so an RMID has no traffic of its own; have root boot with 'rdt=!abmc'" },
	[FAULT_REDEFINED] = { WIRE_FAULT_UNREACHABLE, WIRE_UNAVAILABLE, WIRE_E_UNAVAILABLE, LASTS,
		"resctrl has redefined which traffic {counter} counts; have root put its mbm_total_bytes_config back to 0x7f, and mbm_local_bytes_config to 0x15" },
	[FAULT_NO_RMID] = { WIRE_FAULT_HELD, WIRE_UNAVAILABLE, WIRE_E_BUSY, PASSES,
		"every RMID is in use, or still holds cache lines of an earlier measurement; try again later" },
	[FAULT_RMID_CAP] = { WIRE_FAULT_HELD, WIRE_UNAVAILABLE, WIRE_E_BUSY, PASSES,
		"half of the RMIDs still hold cache lines of your earlier measurements; try again later" },
	[FAULT_NO_ROOM] = { WIRE_FAULT_HELD, WIRE_UNAVAILABLE, WIRE_E_BUSY, LASTS,
		"{box} had no free counter for this lease" },
	[FAULT_PAUSED] = { WIRE_FAULT_HELD, WIRE_UNAVAILABLE, WIRE_E_BUSY, LASTS,
		"the administrator paused pmugate" },
	[FAULT_OTHER_PASS] = { WIRE_FAULT_OTHER_PASS, WIRE_UNAVAILABLE, WIRE_E_BUSY, LASTS,
		"the counters were counting other events in their turn" },
	[FAULT_GAP] = { WIRE_FAULT_LOST, WIRE_UNAVAILABLE, WIRE_E_BUSY, LASTS,
		"the kernel zeroed {counter} when a run with markers began, so that moment is left out" },
	[FAULT_TAKEN] = { WIRE_FAULT_TAMPERED, WIRE_DISTURBED, WIRE_E_BUSY, PASSES,
		"something outside pmugate took {counter}" },
	[FAULT_REWRITTEN] = { WIRE_FAULT_TAMPERED, WIRE_DISTURBED, WIRE_E_BUSY, PASSES,
		"something outside pmugate rewrote the control of {counter}" },
	[FAULT_DISABLED] = { WIRE_FAULT_TAMPERED, WIRE_DISTURBED, WIRE_E_BUSY, PASSES,
		"something outside pmugate cleared the global enable of {counter}" },
	[FAULT_FROZEN] = { WIRE_FAULT_TAMPERED, WIRE_DISTURBED, WIRE_E_BUSY, PASSES,
		"something outside pmugate froze {box}" },
	[FAULT_ZEROED] = { WIRE_FAULT_TAMPERED, WIRE_DISTURBED, WIRE_E_BUSY, PASSES,
		"something outside pmugate zeroed or overwrote {counter}" },
	[FAULT_LEAKED_INTO] = { WIRE_FAULT_TAMPERED, WIRE_DISTURBED, WIRE_E_BUSY, PASSES,
		"something outside pmugate uses {counter} of the sibling thread, and an erratum leaks counts between the two" },
	[FAULT_NO_GRANT] = { WIRE_FAULT_DENIED, WIRE_UNAVAILABLE, WIRE_E_DENIED, LASTS,
		"not permitted without the grant '{grants}'; ask the administrator for it" },
	[FAULT_REVOKED] = { WIRE_FAULT_DENIED, WIRE_UNAVAILABLE, WIRE_E_DENIED, LASTS,
		"the grant '{grants}' was revoked during the measurement" },
	[FAULT_LEFT_CPUSET] = { WIRE_FAULT_DENIED, WIRE_UNAVAILABLE, WIRE_E_DENIED, LASTS,
		"the CPU left the caller's cpuset during the measurement" },
	[FAULT_CALLER_GONE] = { WIRE_FAULT_DENIED, WIRE_UNAVAILABLE, WIRE_E_DENIED, LASTS,
		"the process that asked for the measurement ended or left its job" },
	[FAULT_NOT_ALONE] = { WIRE_FAULT_DENIED, WIRE_UNAVAILABLE, WIRE_E_DENIED, LASTS,
		"the grant '{grants}' holds only while no other user's job has a CPU on this socket; ask for whole sockets, or the whole node" },
	[FAULT_JOB_ARRIVED] = { WIRE_FAULT_DENIED, WIRE_UNAVAILABLE, WIRE_E_DENIED, LASTS,
		"another user's job got the CPU during the measurement" },
	[FAULT_ENDED] = { WIRE_FAULT_DENIED, WIRE_UNAVAILABLE, WIRE_E_DENIED, LASTS,
		"the administrator ended this measurement" },
};
/* clang-format on */

enum wire_fault fault_code(enum fault fault)
{
	return faults[fault].code;
}

enum wire_status fault_status(enum fault fault)
{
	return faults[fault].status;
}

enum wire_result fault_result(enum fault fault)
{
	return faults[fault].result;
}

unsigned fault_rank(enum fault fault)
{
	static const unsigned ranks[] = {
		[WIRE_E_UNAVAILABLE] = 1, /* the caller can do nothing */
		[WIRE_E_BUSY] = 2,	  /* can wait */
		[WIRE_E_DENIED] = 3,	  /* can ask the administrator */
	};

	return ranks[faults[fault].result];
}

bool fault_passes(enum fault fault)
{
	return faults[fault].course == PASSES;
}

bool fault_fits_phantom(enum fault fault)
{
	return faults[fault].code == WIRE_FAULT_DEAD;
}

enum fault fault_of_doubt(enum pmg_doubt doubt)
{
	static const enum fault of_doubt[PMG_N_DOUBTS] = {
		[PMG_DOUBT_NONE] = FAULT_NOT_OFFERED,
		[PMG_DOUBT_NUMA] = FAULT_UNREAL_NUMA,
		[PMG_DOUBT_CACHE] = FAULT_ODD_CACHE,
		[PMG_DOUBT_CHANNELS] = FAULT_UNKNOWN_CHANNELS,
		[PMG_DOUBT_DRAM_ENERGY] = FAULT_DRAM_ENERGY,
	};

	return of_doubt[doubt];
}

const char *cause_text(const struct cause *cause, char text[CAUSE_TEXT_SIZE])
{
	const struct pmg_unit *unit = cause->unit;
	const char *before = faults[cause->fault].text, *mark = strchrnul(before, '{');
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

enum wire_result refuse_for(struct refusal *why, const struct cause *cause)
{
	char text[CAUSE_TEXT_SIZE];

	refuse(why, fault_result(cause->fault), "%s", cause_text(cause, text));
	why->fault = fault_code(cause->fault);
	why->waiting_helps = faults[cause->fault].course == WAITED_OUT;
	return why->code;
}
