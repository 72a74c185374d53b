/*
 * A plugin for QEMU that gives the guest the counters of the machine in $PMUSIM_STATE. Its
 * arguments are addresses in the guest's kernel, as SYMBOL=HEX. It also links the guest's relay
 * to QEMU's stdin and stdout.
 *
 * A kernel with CONFIG_PARAVIRT_XXL reaches registers through the function pointers in pv_ops.
 * As it starts, the hooks are copied into padding in its memory, and six pointers are set to them.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/guest/counters/answer.h"
#include "tests/guest/counters/hooks.h"
#include "tests/guest/counters/qemu.h"

/* With nokaslr, this is where the kernel's addresses have physical address 0. */
#define KERNEL_MAP UINT64_C(0xffffffff80000000)
#define PV_OPS_SEARCHED 64
#define PADDING 0xcc
#define PADDING_MARGIN 64

EXPORT const int qemu_plugin_version = 1;

static struct sim *machine;
static char **symbols;
static char *ram; /* NULL until the kernel runs */
static uint64_t natives[N_HOOKS];

/* 0 if @argument is another symbol's. */
static uint64_t address_in(const char *argument, const char *name)
{
	size_t length = strlen(name);

	if (strncmp(argument, name, length) != 0 || argument[length] != '=')
		return 0;
	return strtoull(argument + length + 1, NULL, 16);
}

static void *find_symbol(const char *name)
{
	for (char **symbol = symbols; *symbol; symbol++)
		if (address_in(*symbol, name))
			return ram + (address_in(*symbol, name) - KERNEL_MAP);
	errx(EXIT_FAILURE, "the address of %s is missing", name);
}

/* An inline function has several copies of one name, of which pv_ops has one. */
static uint64_t *find_pointer(const char *name)
{
	uint64_t *pointers = find_symbol("pv_ops");

	for (char **symbol = symbols; *symbol; symbol++)
		for (unsigned i = 0; i < PV_OPS_SEARCHED; i++)
			if (pointers[i] && pointers[i] == address_in(*symbol, name))
				return &pointers[i];
	errx(EXIT_FAILURE, "the kernel's pv_ops does not point to %s", name);
}

static char *find_padding(size_t size)
{
	char *end = find_symbol("_etext");
	size_t run = 0;

	for (char *at = find_symbol("_stext"); at < end; at++) {
		run = (unsigned char)*at == PADDING ? run + 1 : 0;
		if (run == size + 2 * PADDING_MARGIN)
			return at - size - PADDING_MARGIN;
	}
	errx(EXIT_FAILURE, "the kernel's code has no gap of %zu bytes", size);
}

static void install_hooks(void)
{
	size_t size = hooks_end - hooks_start;
	char *copy = memcpy(find_padding(size), hooks_start, size);

	for (unsigned i = 0; i < N_HOOKS; i++) {
		uint64_t *pointer = find_pointer(hooks[i].replaces);
		size_t offset = (const char *)hooks[i].code - hooks_start;

		natives[i] = *pointer;
		*pointer = KERNEL_MAP + (copy + offset - ram);
	}
}

/* The whole guest stands still while this waits, so the tests' speed leaves no trace in it. */
static void relay(struct request *request)
{
	ssize_t length;

	if (request->kind == ASK_SEND)
		length = write(STDOUT_FILENO, request->text, request->value);
	else
		length = read(STDIN_FILENO, request->text, sizeof(request->text));
	if (length <= 0)
		_exit(EXIT_FAILURE); /* the tests have gone */
	request->value = length;
}

static void on_bell(unsigned cpu, uint32_t access, uint64_t address, void *unused)
{
	uint64_t physical = qemu_plugin_hwaddr_phys_addr(qemu_plugin_get_hwaddr(access, address));
	struct request *request = (struct request *)(ram + physical);

	(void)unused;
	if (request->bell != BELL)
		errx(EXIT_FAILURE, "the bell rang, but its request was not found");
	if (request->kind == ASK_SEND || request->kind == ASK_RECEIVE)
		relay(request);
	else if (!answer(machine, cpu, request))
		request->native = (uint32_t)natives[request->kind];
}

static bool is_bell(const struct qemu_plugin_insn *instruction)
{
	return qemu_plugin_insn_size(instruction) == strlen(BELL_BYTES) &&
	       memcmp(qemu_plugin_insn_data(instruction), BELL_BYTES, strlen(BELL_BYTES)) == 0;
}

/* QEMU shows each block of the guest's code before it first runs. */
static void on_translation(uint64_t plugin, struct qemu_plugin_tb *block)
{
	uint64_t address = qemu_plugin_tb_vaddr(block);

	(void)plugin;
	if (!ram && address >= KERNEL_MAP) {
		char *code = qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(block, 0));

		ram = code - (address - KERNEL_MAP);
		install_hooks();
	}
	for (size_t i = 0; ram && i < qemu_plugin_tb_n_insns(block); i++) {
		struct qemu_plugin_insn *instruction = qemu_plugin_tb_get_insn(block, i);

		if (is_bell(instruction))
			qemu_plugin_register_vcpu_mem_cb(instruction, on_bell, QEMU_NO_REGISTERS,
							 QEMU_ANY_ACCESS, NULL);
	}
}

EXPORT int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv)
{
	(void)info;
	symbols = calloc(argc + 1, sizeof(*symbols));
	if (!symbols)
		err(EXIT_FAILURE, "calloc");
	memcpy(symbols, argv, argc * sizeof(*symbols));
	if (sim_attach(NULL, &machine) < 0)
		errx(EXIT_FAILURE, "$" SIM_STATE_VARIABLE " does not name a machine");
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
	return 0;
}
