sim: $(B)/tests/marked

$(B)/tests/marked: $(call objects,tests/system/programs/marked.c) $(SIM_OBJECTS) $(MARKER_LIBRARY)
	$(LINK) $(MARKER_LIBRARY) -Wl,-rpath,'$$ORIGIN/../lib' -rdynamic $(call libs,libseccomp) $(SIM_LIBS)

# With SANITIZE=thread, this is what looks for races in the marker runtime.
.PHONY: test-threads
test-threads: all sim
	PMUGATE_BUILD=$(abspath $(B)) PMUGATE_SANITIZE=$(SANITIZE) $(PYTEST) tests/system/test_markers_threads.py

sim: $(B)/tests/declared-kernels $(B)/tests/stepped-kernels

# Tests put it in the place of lib/pmugate/selftest-kernels, in a copy of the installation.
$(B)/tests/declared-kernels: $(SELFTEST_MAIN) $(call objects,tests/system/programs/declared_kernels.c) \
		$(SIM_OBJECTS) $(MARKER_LIBRARY)
	$(LINK) $(MARKER_LIBRARY) -Wl,-rpath,'$$ORIGIN/..' $(SIM_LIBS)

$(B)/tests/stepped-kernels: $(SELFTEST_KERNELS) \
		$(call objects,tests/system/programs/stepped_kernels.c tests/bench/step.c)
	$(LINK) -Wl,--wrap=fopen64,--defsym=__wrap_fopen64=no_file

sim: $(B)/tests/collector

$(B)/tests/collector: $(call objects,tests/system/programs/likwid/collector.c)
	$(LINK) -ldl
