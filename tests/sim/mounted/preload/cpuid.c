/*
 * Answers CPUID for the mounted simulator. Not every host can make the instruction fault, so we
 * put a breakpoint on each one in the process's memory, as a debugger would. The files stay as
 * they are. Another breakpoint, where the loader tells debuggers of new libraries, finds those
 * that dlopen() brings, before their constructors run.
 */
#include <Zydis/Zydis.h>
#include <link.h>
#include <sched.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "tests/sim/mounted/preload/instructions.h"

enum {
	BREAKPOINT = 0xf4, /* HLT, which raises a protection fault */
	PAGE_BYTES = 4096,
};

static const uint8_t cpuid_opcode[] = { 0x0f, 0xa2 };

/* The section .eh_frame_hdr, as linkers write it. The offsets are from its own start. */
struct function_index {
	uint8_t version;
	uint8_t encodings[3];
	int32_t frames;
	uint32_t n_functions;
	struct {
		int32_t start;
		int32_t frame;
	} functions[]; /* in rising order */
};

/* The loader adds new objects at the end of its list, so a count tells which we have seen. */
static unsigned n_objects_seen;

static void set_breakpoint(uint8_t *code)
{
	uint8_t *page = code - (uintptr_t)code % PAGE_BYTES;

	if (mprotect(page, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC) < 0)
		instructions_give_up("cannot set a breakpoint in this program");
	*code = BREAKPOINT;
	mprotect(page, PAGE_BYTES, PROT_READ | PROT_EXEC);
}

static const struct function_index *function_index_of(const struct dl_phdr_info *object)
{
	for (unsigned i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_GNU_EH_FRAME)
			return (const void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
	return NULL;
}

/* The last place up to @code at which an instruction is known to start. */
static const uint8_t *known_start(const struct function_index *index, const uint8_t *segment,
				  const uint8_t *code)
{
	const uint8_t *found = segment;

	for (uint32_t i = 0; index && i < index->n_functions; i++) {
		const uint8_t *start = (const uint8_t *)index + index->functions[i].start;

		if (start > code)
			break;
		if (start > found)
			found = start;
	}
	return found;
}

/* The bytes of CPUID also occur inside other instructions. Only decoding tells the two apart. */
static bool starts_instruction(const uint8_t *from, const uint8_t *code, const uint8_t *end)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction instruction;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	while (from < code) {
		if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, from, end - from,
							      &instruction)))
			return false;
		from += instruction.length;
	}
	return from == code;
}

/* Goes backwards, so that the decoder never meets one of our breakpoints. */
static void mark_segment(const struct function_index *index, uint8_t *segment, size_t size)
{
	uint8_t *second = segment + size;

	while ((second = memrchr(segment, cpuid_opcode[1], second - segment))) {
		uint8_t *code = second - 1;

		if (second == segment || *code != cpuid_opcode[0])
			continue;
		if (starts_instruction(known_start(index, segment, code), code, segment + size))
			set_breakpoint(code);
	}
}

/* The loader has asked the host which instructions it may use, and the vDSO is the kernel's. */
static bool belongs_to_host(const struct dl_phdr_info *object)
{
	return object->dlpi_addr == getauxval(AT_BASE) ||
	       object->dlpi_addr == getauxval(AT_SYSINFO_EHDR);
}

static int mark_object(struct dl_phdr_info *object, size_t size, void *argument)
{
	unsigned *n_objects = argument;

	(void)size;
	*n_objects += 1;
	if (*n_objects <= n_objects_seen || belongs_to_host(object))
		return 0;
	for (unsigned i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uint8_t *start = (uint8_t *)(object->dlpi_addr + segment->p_vaddr);

		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
			mark_segment(function_index_of(object), start, segment->p_filesz);
	}
	return 0;
}

static void mark_new_objects(void)
{
	unsigned n_objects = 0;

	dl_iterate_phdr(mark_object, &n_objects);
	n_objects_seen = n_objects;
}

/* The loader's function is empty, so we return from it. */
static void answer_loader(greg_t *registers)
{
	if (_r_debug.r_state == RT_CONSISTENT)
		mark_new_objects();
	registers[REG_RIP] = *(const greg_t *)registers[REG_RSP];
	registers[REG_RSP] += sizeof(greg_t);
}

static bool answer_cpuid(struct sim *machine, greg_t *registers)
{
	/* CPUID cannot fail, so a CPU that the machine lacks borrows another's answer. */
	unsigned cpu = (unsigned)sched_getcpu() % sim_cpu_count(machine);
	uint32_t regs[4];

	if (sim_cpuid(machine, cpu, registers[REG_RAX], registers[REG_RCX], regs) < 0 &&
	    sim_cpuid(machine, 0, registers[REG_RAX], registers[REG_RCX], regs) < 0)
		return false;
	registers[REG_RAX] = regs[0];
	registers[REG_RBX] = regs[1];
	registers[REG_RCX] = regs[2];
	registers[REG_RDX] = regs[3];
	registers[REG_RIP] += sizeof(cpuid_opcode);
	return true;
}

static bool on_breakpoint(struct sim *machine, greg_t *registers)
{
	const uint8_t *code = (const uint8_t *)registers[REG_RIP];

	if ((uintptr_t)code == _r_debug.r_brk) {
		answer_loader(registers);
		return true;
	}
	if (code[0] != BREAKPOINT || code[1] != cpuid_opcode[1])
		return false;
	return answer_cpuid(machine, registers);
}

__attribute__((constructor(START_CPUID))) static void start(void)
{
	instructions_also_emulate(on_breakpoint);
	mark_new_objects();
	set_breakpoint((uint8_t *)_r_debug.r_brk);
}
