GUEST_PROGRAMS := $(addprefix $(B)/tests/,guest-peer pmugate-accessd-pmu unit/accessd/test_filter \
	pmusim pmugate-accessd-sim)

$(B)/tests/guest-peer: $(call objects,tests/guest/peer.c)
	$(LINK)

$(B)/tests/pmugate-accessd-pmu: $(ACCESSD_OBJECTS) $(call objects,accessd/device.c tests/guest/pmu.c)
	$(LINK) -Wl,--wrap=device_cpuid $(ACCESSD_LIBS) $(call libs,libpci)

test-programs: $(GUEST_PROGRAMS)

.PHONY: test-guest
test-guest: $(ACCESSD) $(PMUGATE) $(GUEST_PROGRAMS) ## test on Debian's kernels in QEMU
	@tests/guest/run.sh $(B) $(ACCESSD) $(PMUGATE) $(GUEST_PROGRAMS)
