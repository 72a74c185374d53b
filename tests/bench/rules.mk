# The one that has pytest, which the harness imports.
BENCH_PYTHON ?= /usr/bin/python3
BENCH := $(B)/tests/bench
BENCH_MARKERS := $(call objects,tests/bench/step.c tests/bench/markers/main.c)
BENCH_PROGRAMS := $(addprefix $(BENCH)/marker-,bare handle name)

# The callers' own instructions are counted too, so they must not depend on the builder's flags.
BENCH_CFLAGS := -O2 -fno-stack-protector -fno-optimize-sibling-calls
$(B)/obj/tests/bench/%.o: ALL_CFLAGS += $(BENCH_CFLAGS)
$(B)/obj/tests/bench/markers/name.o: ALL_CPPFLAGS += -Iclient/bindings/likwid

$(BENCH)/marker-bare: $(call objects,tests/bench/markers/bare.c) $(BENCH_MARKERS)
	$(LINK) -pthread

$(BENCH)/marker-handle: $(call objects,tests/bench/markers/handle.c) $(BENCH_MARKERS) | all
	$(LINK) -L$(B)/lib -lpmugate-marker -Wl,-rpath,'$$ORIGIN/../../lib' -pthread

$(BENCH)/marker-name: $(call objects,tests/bench/markers/name.c) $(BENCH_MARKERS) | all
	$(LINK) -L$(B)/lib -lpmugate-likwid -Wl,-rpath,'$$ORIGIN/../../lib' -pthread

# The LIKWID to compare with is the one on the PATH, or the installation that LIKWID_PREFIX names.
ifdef LIKWID_PREFIX
LIKWID_ROOT := $(abspath $(LIKWID_PREFIX))
LIKWID_FLAGS := -I$(LIKWID_ROOT)/include -L$(LIKWID_ROOT)/lib -Wl,-rpath,$(LIKWID_ROOT)/lib
bench: export PATH := $(LIKWID_ROOT)/bin:$(PATH)
bench: $(LIKWID_ROOT)/bin/likwid-perfctr
endif

# The same source, with that LIKWID's header and library. It may be another one than last time.
.PHONY: $(BENCH)/marker-likwid
$(BENCH)/marker-likwid: tests/bench/markers/name.c $(BENCH_MARKERS)
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(BENCH_CFLAGS) -pie $(ALL_LDFLAGS) -o $@ \
		$< $(BENCH_MARKERS) $(LIKWID_FLAGS) -llikwid -pthread

# Without the filter, which forbids callgrind's own system calls.
$(BENCH)/accessd-profiled: $(ACCESSD_OBJECTS) $(SIM_OBJECTS) \
		$(call objects,tests/sim/linked.c tests/bench/profiled.c)
	$(LINK) $(SIM_UNFILTERED) -Wl,--wrap=probe_node,--wrap=daemon_recheck,--wrap=leases_poll_some \
		$(ACCESSD_LIBS) $(SIM_LIBS)

# Status 77 says that this host cannot run one of them.
.PHONY: bench
bench: all sim $(BENCH_PROGRAMS) ## count what markers, a run and a large node cost; fails if a target is missed
	@if command -v likwid-perfctr >/dev/null; then \
		$(MAKE) -s --no-print-directory $(BENCH)/marker-likwid; \
	fi
	@if command -v valgrind >/dev/null; then \
		$(MAKE) -s --no-print-directory $(BENCH)/accessd-profiled; \
	fi
	@PMUGATE_BUILD=$(abspath $(B)) PYTHONPATH=tests/system $(BENCH_PYTHON) -B tests/bench/run.py $(ONLY) || \
		test $$? = 77
