GUEST_PROGRAMS := $(addprefix $(B)/tests/,guest-peer pmugate-accessd-pmu unit/accessd/test_filter \
	pmusim pmugate-accessd-sim)

$(B)/tests/guest-peer: $(call objects,tests/guest/peer.c)
	$(LINK)

$(B)/tests/pmugate-accessd-pmu: $(ACCESSD_OBJECTS) $(call objects,accessd/device.c tests/guest/pmu.c)
	$(LINK) -Wl,--wrap=device_cpuid $(ACCESSD_LIBS) $(call libs,libpci)

test-programs: $(GUEST_PROGRAMS)

COUNTERS_PROGRAMS := $(B)/tests/guest/program $(B)/tests/guest/relay

ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
test-programs: $(COUNTERS_PROGRAMS) $(B)/tests/guest/plugin.so
endif

$(B)/tests/guest/program: $(call objects,tests/guest/counters/program.c) $(MARKER_LIBRARY)
	$(LINK) $(MARKER_LIBRARY) -Wl,-rpath,'$$ORIGIN/../../lib'

$(B)/tests/guest/relay: $(call objects,tests/guest/counters/relay.c)
	$(LINK)

# The hooks run in a kernel, and may call nothing, whatever flags the build has.
$(B)/obj/tests/guest/counters/hooks.o: override ALL_CFLAGS = -std=gnu11 $(WARNINGS) -O2 -fPIC \
	-fvisibility=hidden -fno-stack-protector -mno-red-zone -mgeneral-regs-only

$(B)/tests/guest/plugin.so: $(SIM_OBJECTS) \
		$(call objects,$(addprefix tests/guest/counters/,plugin.c answer.c hooks.c))
	@mkdir -p $(@D)
	$(CC) -shared $(ALL_LDFLAGS) -o $@ $^ $(SIM_LIBS)

.PHONY: test-guest test-guest-driver test-guest-counters
test-guest: ## test on Debian's kernels in QEMU
	@$(MAKE) --no-print-directory test-guest-driver
	@$(MAKE) --no-print-directory test-guest-counters

test-guest-driver: $(ACCESSD) $(PMUGATE) $(GUEST_PROGRAMS)
	@tests/guest/run.sh $(B) $(ACCESSD) $(PMUGATE) $(GUEST_PROGRAMS)

test-guest-counters: all sim $(COUNTERS_PROGRAMS) $(B)/tests/guest/plugin.so
	@PYTEST=$(PYTEST) tests/guest/counters/run.sh $(B) $(ACCESSD) $(PMUGATE) $(COUNTERS_PROGRAMS)
