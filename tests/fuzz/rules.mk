# Each tests/fuzz/NAME.c is a libFuzzer target, linked against whichever of the product's objects
# it calls. FUZZ_WRAP_NAME lists the functions that it replaces, FUZZ_FLAGS_NAME libFuzzer's options.
FUZZ_CC ?= clang
RUNS ?= 100000
FUZZERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))

FUZZ_WRAP_requests := device_clock_ns peer_identify peer_confinement
FUZZ_FLAGS_requests := -max_len=128 -entropic=0

FUZZ_SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_COVERAGE = -fsanitize=fuzzer-no-link
fuzz_objects = $(patsubst $(B)/obj/%,$(B)/obj/fuzz/%,$(1))

# Only the product guides the search. Requests are built well-formed, so tracing the daemon's
# comparisons would cost time and find nothing.
$(B)/obj/fuzz/tests/sim/%.o $(B)/obj/fuzz/tests/fuzz/support/%.o: FUZZ_COVERAGE =
$(B)/obj/fuzz/accessd/%.o $(B)/obj/fuzz/arch/%.o $(B)/obj/fuzz/tests/fuzz/requests.o: \
	FUZZ_COVERAGE += -fno-sanitize-coverage=trace-cmp

$(B)/obj/fuzz/%.o: %.c Makefile tests/fuzz/rules.mk | $(filter setup,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	$(FUZZ_CC) $(ALL_CPPFLAGS) -std=gnu11 -O2 -g $(FUZZ_SANITIZERS) $(FUZZ_COVERAGE) -MMD -MP -c -o $@ $<

$(B)/tests/fuzz-daemon.a: $(call fuzz_objects,$(filter-out %/main.o,$(ACCESSD_OBJECTS)) \
	$(SIM_OBJECTS) $(call objects,tests/sim/linked.c $(wildcard tests/fuzz/support/*.c)))

FUZZ_FLAGS_groups := -max_len=512 -dict=tests/fuzz/groups.dict
FUZZ_LIBS_groups = $(CLIENT_LIBS)
$(B)/tests/fuzz/groups: $(B)/tests/fuzz-groups.a
$(B)/tests/fuzz-groups.a: $(call fuzz_objects,$(EVENT_OBJECTS) $(LIBRARY_OBJECTS) $(call objects_in,cli/lint))

FUZZ_FLAGS_formulas := -max_len=200 -dict=tests/fuzz/formulas.dict
FUZZ_LIBS_formulas = $(CLIENT_LIBS)
$(B)/tests/fuzz/formulas: $(B)/tests/fuzz-groups.a

FUZZ_FLAGS_discovery := -max_len=48

# A target that needs other objects names their archive as a prerequisite, and sets FUZZ_LIBS_NAME.
$(B)/tests/fuzz/%: $(B)/obj/fuzz/tests/fuzz/%.o $(B)/tests/fuzz-daemon.a
	@mkdir -p $(@D)
	$(FUZZ_CC) $(FUZZ_SANITIZERS) -fsanitize=fuzzer $(FUZZ_WRAP_$*:%=-Wl,--wrap=%) -o $@ $< \
		-Wl,--start-group $(filter %.a,$^) -Wl,--end-group $(FUZZ_LIBS_$*) $(ACCESSD_LIBS) $(SIM_LIBS)

.PHONY: fuzz
fuzz: $(FUZZERS:%=fuzz-%) ## run each fuzzer on RUNS inputs (needs clang)

fuzz-%: $(B)/tests/fuzz/%
	$< -runs=$(RUNS) -artifact_prefix=$<- -print_funcs=0 -print_final_stats=1 $(FUZZ_FLAGS_$*) $(FUZZ_FLAGS)
