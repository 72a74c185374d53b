/*
 * A simulated server. Its whole state is one shared file, so every process that attaches sees the
 * same hardware, which outlives them all. It shares nothing with arch/, so that it can disagree.
 *
 * Functions that return int give -errno on failure. After sim_attach() none allocates, and none
 * makes a system call but futex and clock_gettime, unless it follows or advances the clock.
 * Link $(SIM_OBJECTS) with $(SIM_LIBS).
 */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#define SIM_STATE_VARIABLE "PMUSIM_STATE"
#define SIM_MAX_CPUS 1024
#define SIM_MAX_SOCKETS 8
#define SIM_MAX_FUNCTIONS 256
#define SIM_MAX_TABLES 4 /* in a socket */
#define SIM_PAGE 4096
#define SIM_ALL (-1)

struct sim;

/* The machine */

struct sim_options {
	char model[16];			     /* as `pmusim --help` lists them */
	unsigned sockets, cores, threads;    /* cores per socket, threads per core */
	unsigned width;			     /* of the core counters; 0 is the model's own */
	unsigned fewer_general, fewer_fixed; /* core counters that a hypervisor keeps back */
	unsigned fused;			     /* further cores of a socket, which are off for good */
	unsigned slices;		     /* of the L3 in a socket; 0 is one for each core */
	unsigned ccxs, dies, numa; /* L3s, dies and NUMA nodes in a socket; 0 is the default */
	bool tsx_erratum;	   /* PMC3 gives garbage unless TSX_FORCE_ABORT is set */
	bool narrow_writes;	   /* a general counter takes only 32 bits, as in some guests */
	bool latched_freeze;	   /* the global freeze bit reads back */
	bool identity_nodes;	   /* the k-th bus is socket k, as LIKWID and PCM assume */
	unsigned tables;	   /* of discovery, in a socket; 0 is 1 */
	bool low_memory;	   /* the boxes in memory lie below 4 GiB */
	bool capability_first;	   /* no other vendor's capability precedes the table's */
	bool hbm;
	bool table_gaps; /* an empty entry, of each kind in turn, precedes every box */
	bool wrong_upi_entries, wrong_cha_entries, imc_in_ram;
	bool two_dies;	     /* the kernel shows each pair of sockets as the dies of one package */
	bool third_channel;  /* each controller of an Ice Lake uses its first and third place */
	bool dead_gpu_table; /* a card claims a discovery table, which reads as all ones */
	unsigned dead_table; /* this table of socket 0, counted from 1, does so too */
	bool numa_off, numa_fake; /* the kernel was booted so, whatever @numa the hardware has */
	bool one_l3;		  /* a Zen's CPUID shares one L3 among all cores of a socket */
	unsigned missing_events;  /* the architectural events that CPUID 0xA calls absent */
	bool no_slice_count;	  /* its MSR reads 0 */
	bool no_pci_nodes;	  /* a function's numa_node is -1 */
	bool simulated_clock;	  /* time stands still until it is advanced */
	unsigned access_us;	  /* an access to an MSR or to PCI space moves that clock */
	unsigned rdpmc_ns;	  /* an rdpmc is an instruction that counts, and takes so long */
	bool cgroup_v1;
	bool no_rdt;
	unsigned rmids;	   /* of an L3; 0 is the model's own */
	bool real_cgroups; /* cgroup files come from the real kernel */
};

struct sim_place {
	unsigned socket, core, thread;
	unsigned l3, die, node; /* numbered through the whole machine */
};

struct sim_cpuset {
	bool has[SIM_MAX_CPUS];
};

/* The file must not exist. It gets mode 0666, since workloads of any uid drive the machine. */
int sim_create(const char *path, const struct sim_options *wanted);
/* A NULL @path means $PMUSIM_STATE. The mapping stays until the process ends. */
int sim_attach(const char *path, struct sim **sim);

const struct sim_options *sim_options(const struct sim *sim);
unsigned sim_nominal_mhz(const struct sim *sim);
unsigned sim_cpu_count(const struct sim *sim);
/* CPUs are numbered as Linux does: socket after socket, with the siblings in the upper half. */
struct sim_place sim_cpu_place(const struct sim *sim, unsigned cpu);
bool sim_cpu_online(const struct sim *sim, unsigned cpu);

/* Time, in nanoseconds. All but sim_now() need a machine with a simulated clock. */

#define SIM_CLOCK_START UINT64_C(1000000000000)
#define SIM_NEVER UINT64_MAX

/* Without a simulated clock, this is the host's CLOCK_MONOTONIC. */
uint64_t sim_now(const struct sim *sim);
/* Returns once that much time has passed, and all followers have done what fell due in it. */
int sim_advance(struct sim *sim, uint64_t nanoseconds);
/* Moves the clock at once, past any deadline. */
void sim_skip(struct sim *sim, uint64_t nanoseconds);

struct sim_follower {
	uint64_t id;
	unsigned index;
	int bell;	/* a socket, by which the others wake it */
	bool is_daemon; /* the time between its waits is its own work, and not another's */
};

/* From now until the process ends, sim_advance() moves the clock only while it is in sim_wait(). */
int sim_follow(struct sim *sim, struct sim_follower *self);
/*
 * As poll() on one descriptor, which may be -1, until the clock shows @due. The only system calls
 * are futex, ppoll, sendto and recvfrom, which the daemon's filter allows.
 */
int sim_wait(struct sim *sim, const struct sim_follower *self, struct pollfd *fd, uint64_t due);

/* Instructions. Both may be called from the handler of the fault that they raised. */

int sim_cpuid(struct sim *sim, unsigned cpu, uint32_t leaf, uint32_t subleaf, uint32_t regs[4]);
/*
 * -EINVAL: no such counter. -EPERM: the rdpmc switch forbids it, as it does at 1 unless the caller
 * has a perf event @mapped. Hardware faults in both cases.
 */
int sim_rdpmc(struct sim *sim, unsigned cpu, uint32_t index, bool mapped, uint64_t *value);

/* A process that has a perf event mapped runs on @cpu: the counters that perf released are zeroed.
 */
void sim_run_mapped(struct sim *sim, unsigned cpu);

/* Devices, as the kernel serves them. These accesses are traced, counted and judged. */

/* From a write: it was done, and now the process that asked for it must die. */
#define SIM_KILL 1

/* Return 0, or the error of open() and of a write of length 0. */
int sim_msr_open(struct sim *sim, unsigned cpu);
int sim_msr_may_write(struct sim *sim);

int sim_msr_read(struct sim *sim, unsigned cpu, uint32_t address, uint64_t *value);
int sim_msr_write(struct sim *sim, unsigned cpu, uint32_t address, uint64_t value);

struct sim_pci_function {
	unsigned handle;
	uint8_t bus, slot, function; /* in segment 0 */
	uint16_t vendor, id;
	uint32_t class_code;
	unsigned socket;
	int node;
};

/* Returns how many functions are present, in the order of their addresses. */
int sim_pci_list(struct sim *sim, struct sim_pci_function functions[SIM_MAX_FUNCTIONS]);
/* One aligned dword below 4096. -ENODATA stands for a short read. */
int sim_pci_read(struct sim *sim, unsigned handle, unsigned offset, uint32_t *value);
int sim_pci_write(struct sim *sim, unsigned handle, unsigned offset, uint32_t value);

/* Physical memory. An access is aligned, and has 4 or 8 bytes. Where nothing is, all ones are. */
int sim_memory_map(struct sim *sim, uint64_t address, size_t size, bool writable);
uint64_t sim_memory_load(struct sim *sim, uint64_t address, unsigned size);
int sim_memory_store(struct sim *sim, uint64_t address, uint32_t value);
/* The size of the range that holds all registers in memory, which may be 0. */
size_t sim_memory_range(const struct sim *sim, uint64_t *start);
/* Takes the stores out of a @shared copy of that range, and updates it. @seen starts as zeros. */
void sim_memory_mirror(struct sim *sim, char *shared, char *seen);

/* The kernel's text files, by absolute path */

#define SIM_RDPMC_SWITCH "/sys/bus/event_source/devices/cpu/rdpmc"
#define SIM_NMI_WATCHDOG "/proc/sys/kernel/nmi_watchdog"

/* Visits every file that exists now, cgroups aside. @visit may call the other functions. */
void sim_file_list(struct sim *sim, void (*visit)(const char *path, mode_t mode, void *context),
		   void *context);
/* Whether @path is the simulator's to answer for, be it with -ENOENT. */
bool sim_file_covered(const struct sim *sim, const char *path);
/* Ends the text with a NUL. Returns its length, or -EFBIG if it does not fit. */
ssize_t sim_file_read(struct sim *sim, const char *path, char *text, size_t size);
/* For the two files named above. May return SIM_KILL. */
int sim_file_write(struct sim *sim, const char *path, const char *text, size_t length);

/* Cgroups */

struct sim_cgroup_options {
	bool inherited;	 /* the cpuset file is in the parent directory only */
	bool unreadable; /* the cpuset file gives -EACCES */
	pid_t pid;	 /* what cgroup.procs lists; 0 is nothing */
};

/* As a pid: a process of the cgroup's user, of which only /proc/PID/status exists. */
#define SIM_STAND_IN (-1)

/* Creates or changes the cgroup at @path, and moves all processes of @uid there. */
int sim_cgroup_set(struct sim *sim, uid_t uid, const char *path, const struct sim_cpuset *cpus,
		   const struct sim_cgroup_options *options);
int sim_cgroup_remove(struct sim *sim, const char *path);
/* Visits the directories in one of /sys/fs/cgroup. @visit may call the other functions. */
int sim_cgroup_list(struct sim *sim, const char *path,
		    void (*visit)(const char *name, uint64_t inode, void *context), void *context);
/* The text of /proc/PID/cgroup for a process of @uid. */
ssize_t sim_cgroup_of(struct sim *sim, uid_t uid, char *text, size_t size);

/* Workloads */

enum sim_ring {
	SIM_USER,
	SIM_KERNEL,
};

enum sim_quantity {
	/* A tick adds a rate that depends on the unit instance and on the whole encoding. */
	SIM_TICKS,
	/* These are done by each CPU. Floating-point work is in instructions of each width. */
	SIM_INSTRUCTIONS,
	SIM_CYCLES,
	SIM_REF_CYCLES,
	SIM_SCALAR_DP,
	SIM_SCALAR_SP,
	SIM_128_DP,
	SIM_128_SP,
	SIM_256_DP,
	SIM_256_SP,
	SIM_512_DP,
	SIM_512_SP,
	SIM_BRANCHES,
	SIM_BRANCH_MISSES,
	SIM_ICACHE_MISSES,
	SIM_L2_READ_BYTES,
	SIM_L2_WRITE_BYTES,
	SIM_L3_READ_BYTES,
	SIM_L3_WRITE_BYTES,
	SIM_UOPS_ISSUED,
	SIM_UOPS_RETIRED,
	SIM_UOPS_UNDELIVERED,
	SIM_UOPS_MICROCODE,
	SIM_CLEARS,
	SIM_RECOVERY_CYCLES,
	SIM_FETCH_STALLS,
	SIM_ICACHE_STALLS,
	SIM_STALLS, /* no uop executes; each of the next four is a part of the one before */
	SIM_LOAD_STALLS,
	SIM_L1_MISS_STALLS,
	SIM_L2_MISS_STALLS,
	SIM_L3_MISS_STALLS,
	SIM_STORE_STALLS,
	SIM_ONE_UOP_CYCLES,
	SIM_TWO_UOP_CYCLES,
	SIM_MORE_UOP_CYCLES,
	SIM_L2_HIT_LOADS,
	SIM_L3_HIT_LOADS,
	SIM_L3_MISS_LOADS,
	SIM_CORE_C1, /* residency, in ticks of the TSC */
	SIM_CORE_C3,
	SIM_CORE_C6,
	SIM_CORE_C7,
	SIM_LOCAL_READ_BYTES, /* fills of the L1 from DRAM, on demand and by the prefetcher */
	SIM_REMOTE_READ_BYTES,
	SIM_LOCAL_PREFETCH_BYTES,
	SIM_REMOTE_PREFETCH_BYTES,
	SIM_CORE_MICROJOULES,
	SIM_L3_FILLED,	/* bytes that stay in the L3, under the CPU's RMID */
	SIM_L3_EVICTED, /* bytes that every RMID of that L3 loses first */
	SIM_BUSY_NS,	/* what the kernel books in /proc/stat */
	/* These are done by each socket. */
	SIM_MEMORY_READ_BYTES,
	SIM_MEMORY_WRITE_BYTES,
	SIM_UNCORE_CLOCKS,
	SIM_PACKAGE_MICROJOULES,
	SIM_DRAM_MICROJOULES,
	SIM_PLATFORM_MICROJOULES,
	SIM_HBM_READ_BYTES,
	SIM_HBM_WRITE_BYTES,
	SIM_LINK_BYTES,
	SIM_PACKAGE_C2,
	SIM_PACKAGE_C3,
	SIM_PACKAGE_C6,
	SIM_PACKAGE_C7,
	SIM_C3_CORES, /* how many cores sleep while the uncore clocks pass */
	SIM_C6_CORES,
	/* The model works these out. */
	SIM_SHARED_CYCLES,   /* that the sibling thread has already given to the core */
	SIM_BUS_CYCLES,	     /* the reference cycles, at 100 MHz */
	SIM_LONE_BUS_CYCLES, /* those in which the sibling thread is halted */
	SIM_L3_HITS,
	SIM_SLOTS,
	SIM_BACKEND_SLOTS,
	SIM_MEMORY_SLOTS,
	SIM_WASTED_SLOTS,
	SIM_MISPREDICT_SLOTS,
	SIM_LATENCY_SLOTS,
	SIM_SECOND_READS, /* the lines of a channel that go to its second subchannel */
	SIM_SECOND_WRITES,
	SIM_C0_OCCUPANCY,
	SIM_C3_OCCUPANCY,
	SIM_C6_OCCUPANCY,
	SIM_QUANTITIES,
};

struct sim_profile {
	uint64_t amount[SIM_QUANTITIES];
};

/* Runs @profile on each of @cpus, and once on the uncore of each socket that has one of them. */
void sim_work(struct sim *sim, const struct sim_cpuset *cpus, enum sim_ring ring,
	      const struct sim_profile *profile);
/* The same, spread evenly over the next @nanoseconds. Returns at once; -EBUSY if too many run. */
int sim_work_steadily(struct sim *sim, const struct sim_cpuset *cpus, enum sim_ring ring,
		      const struct sim_profile *profile, uint64_t nanoseconds);
/* The same for @ticks on one CPU. */
void sim_tick(struct sim *sim, unsigned cpu, enum sim_ring ring, uint64_t ticks);
/* Books time in /proc/stat, as work does only if it has SIM_BUSY_NS. */
void sim_add_busy(struct sim *sim, unsigned cpu, uint64_t nanoseconds);

/* What tests see and do from outside. None of it is traced, counted or judged. */

struct sim_target {
	char unit[16]; /* "cpu", or a type of box, such as "imc" */
	int id;	       /* the CPU or the socket, or SIM_ALL */
	int instance;  /* of a box in its socket, or SIM_ALL */
};

/* Encodings of the fixed counters' events. The first two also count on a general counter. */
#define SIM_EVENT_INSTRUCTIONS 0x00c0
#define SIM_EVENT_CYCLES 0x003c
#define SIM_EVENT_REF_CYCLES 0x0300
#define SIM_EVENT_SLOTS 0x0400
#define SIM_EVENT_GENERAL_SLOTS 0x01a4
/* The slots of the class that byte @i of PERF_METRICS shows. */
#define SIM_EVENT_SHARE(i) (0x8000 + 0x100 * (i))

/*
 * How often an event has happened in @target since creation, counted or not. @rings has a bit for
 * each enum sim_ring, and matters to CPUs only. Energy comes in the register's own unit.
 */
int sim_truth(struct sim *sim, const struct sim_target *target, uint64_t encoding, unsigned rings,
	      uint64_t *count);

struct sim_event {
	uint64_t encoding;
	uint64_t extra[2]; /* a box's two filters; or, first, a CPU's offcore or frontend value */
};

/* The same for an event that depends on more than its control. */
int sim_filtered_truth(struct sim *sim, const struct sim_target *target,
		       const struct sim_event *event, unsigned rings, uint64_t *count);
/* Joules per count, or 0 if @unit does not count energy. */
double sim_energy_unit(const struct sim *sim, const char *unit);

/* @address is an MSR for "cpu" and MSR boxes, else an offset. Counters are taken whole. */
int sim_peek(struct sim *sim, const struct sim_target *target, uint32_t address, uint64_t *value);
int sim_poke(struct sim *sim, const struct sim_target *target, uint32_t address, uint64_t value);

enum sim_fault {
	/* Of the machine. Each takes 0 or 1 unless it says otherwise. */
	SIM_STILL,  /* the machine no longer ticks by itself */
	SIM_QUIET,  /* an idle Zen no longer uses its L3 and memory */
	SIM_ASLEEP, /* an idle uncore has no clock, but for a moment when one of its MSRs is used */
	SIM_WATCHDOG,
	SIM_LOCKDOWN,
	SIM_WRITES_OFF,
	SIM_NO_MMIO,
	SIM_OPEN_ERROR, /* the errno of opening an msr device */
	SIM_LEFT_BY_LIKWID,
	SIM_RESCTRL,	   /* it is mounted */
	SIM_NO_MOUNTS,	   /* the list of mounts cannot be read */
	SIM_RDT_ASSIGNING, /* from Zen 5 on, traffic needs an assigned counter */
	SIM_RDT_REDEFINED, /* a Zen's total traffic leaves out remote memory */
	SIM_RDT_ERROR,
	SIM_RDT_UNAVAILABLE,
	SIM_KILL_AFTER, /* this many register writes from now */
	/* Perf takes fixed counter 1 just before write N, from now, of FIXED_CTR_CTRL. */
	SIM_PERF_CUTS_IN,
	/* Just before the next access to an MSR, the process of each cgroup of root's gets this
	 * uid. */
	SIM_JOB_CUTS_IN,
	SIM_RDPMC, /* the switch: 0, 1 or 2 */
	/* An Intel core counts this encoding as if its umask were one bit further left. */
	SIM_WRONG_UMASK,
	/* Of the units in a target */
	SIM_OFFLINE,
	SIM_ABSENT,
	SIM_UNADVERTISED, /* on Zen: absent, and CPUID says so */
	SIM_DROPS_WRITES,
	SIM_FROZEN,
	SIM_ALL_ONES,
	SIM_UNPOPULATED,
	SIM_DOUBLED, /* a box counts everything twice */
	SIM_PHANTOM, /* listed but dead, with the instances after it absent */
	SIM_HIDDEN,  /* absent, but still in the discovery table */
	SIM_SHORT_READS,
	SIM_TEAR, /* each running counter carries once, right after its low dword is read */
	SIM_FAULTS,
};
#define SIM_FIRST_UNIT_FAULT SIM_OFFLINE

/* @target is ignored for a fault of the machine. */
int sim_set_fault(struct sim *sim, enum sim_fault fault, const struct sim_target *target,
		  uint64_t value);

/* Kernel perf takes or gives back a counter. Fixed counter j is SIM_FIXED + j. */
#define SIM_FIXED 8
int sim_perf_take(struct sim *sim, const struct sim_target *target, unsigned counter,
		  uint64_t encoding);
int sim_perf_release(struct sim *sim, const struct sim_target *target, unsigned counter);

/* Reports, one item to a line. These use stdio, and allocate. */
int sim_print_dump(struct sim *sim, FILE *out);	      /* every control register */
int sim_print_trace(struct sim *sim, FILE *out);      /* the latest device accesses */
int sim_print_accesses(struct sim *sim, FILE *out);   /* their number, by kind */
int sim_print_interrupts(struct sim *sim, FILE *out); /* the number of MSR accesses, by CPU */
int sim_print_busiest(struct sim *sim, FILE *out);    /* the daemon's longest work without a wait */
int sim_print_violations(struct sim *sim, FILE *out); /* writes that no counter tool may make */
int sim_print_spoiled(struct sim *sim, FILE *out);    /* perf's counters with a wrong count */
int sim_print_followers(struct sim *sim, FILE *out); /* of the clock, by pid; some may have ended */
/* Empties the trace and zeroes the access counts. Violations stay. */
void sim_clear_trace(struct sim *sim);

/* Adds so many cycles of a whole program, such as "dram-bound". False if none has that name. */
bool sim_add_program(const struct sim *sim, struct sim_profile *profile, const char *name,
		     uint64_t cycles);
