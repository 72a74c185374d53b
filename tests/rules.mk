PYTEST ?= pytest-3
PYTEST_FLAGS ?= -n auto

# A unit test is one file, linked against whichever of the product's objects it calls.
UNIT_TESTS := $(patsubst tests/unit/%.c,$(B)/tests/unit/%,$(wildcard tests/unit/*/test_*.c))

$(B)/tests/arch.a: $(ARCH_OBJECTS) $(EVENT_OBJECTS)
$(B)/tests/accessd.a: $(filter-out %/main.o,$(ACCESSD_OBJECTS)) $(call objects,accessd/device.c)
$(B)/tests/client.a: $(CLIENT_OBJECTS)
$(B)/tests/%.a:
	mkdir -p $(@D) && rm -f $@ && $(AR) qcs $@ $^

$(B)/tests/unit/arch/%: $(B)/obj/tests/unit/arch/%.o $(B)/tests/arch.a
	$(LINK) $(call libs,cmocka)
$(B)/tests/unit/accessd/%: $(B)/obj/tests/unit/accessd/%.o $(B)/tests/accessd.a
	$(LINK) $(ACCESSD_LIBS) $(call libs,libpci cmocka)
$(B)/tests/unit/client/%: $(B)/obj/tests/unit/client/%.o $(B)/tests/client.a $(B)/tests/arch.a
	$(LINK) $(CLIENT_LIBS) $(call libs,cmocka)

.PHONY: test test-programs test-unit test-system lint format tidy
test-programs: all sim $(UNIT_TESTS)

test: test-unit test-system ## run the unit and system tests

test-unit: $(UNIT_TESTS) $(CLIENT_DATA)
	@status=0; for test in $(UNIT_TESTS); do $$test || status=1; done; exit $$status

test-system: all sim
	PMUGATE_BUILD=$(abspath $(B)) PMUGATE_SANITIZE=$(SANITIZE) $(PYTEST) tests/system $(PYTEST_FLAGS)

.PHONY: test-cluster
test-cluster: all sim ## run real launchers and monitoring systems against the simulator
	PMUGATE_BUILD=$(abspath $(B)) $(PYTEST) tests/cluster $(filter-out -n auto,$(PYTEST_FLAGS))

SOURCES = $(shell find accessd arch client tests -name '*.[ch]')
FILES ?= $(filter %.c,$(SOURCES))
SCRIPTS = $(shell grep -rlE '^#!/.*\b(ba)?sh$$' .ci accessd client docs tests)

# These list every source file and header from which the daemon is built.
ACCESSD_DEPENDS = $(patsubst %.o,%.d,$(ACCESSD_OBJECTS) $(call objects,accessd/device.c))

.PHONY: size
size: $(ACCESSD) ## count the lines of all that is linked into the daemon (needs cloc)
	@cloc --quiet --hide-rate $$(grep -ohE '(accessd|arch)/[a-z0-9_/]+\.[ch]\b' $(ACCESSD_DEPENDS) | sort -u)

lint: tidy lint-new-python ## check format, clang-tidy, includes, scripts and Python
	clang-format --dry-run --Werror $(SOURCES)
	shellcheck $(SCRIPTS) client/cli/completion/pmugate.bash

ALL_PYTHON = $(shell find .ci accessd client docs tests -name '*.py')

.PHONY: lint-new-python
lint-new-python:
	@flake8 --max-line-length 100 $(filter-out $(file <tests/lint/older-python.txt),$(ALL_PYTHON))

# With the analyser's own limit, eleven times this, the tree takes ten minutes.
TIDY_FLAGS += -Xclang -analyzer-config -Xclang max-nodes=20000

tidy:
	@printf '%s\n' $(FILES) | xargs -P "$$(nproc)" -I{} clang-tidy --quiet {} -- -std=gnu11 \
		$(ALL_CPPFLAGS) $(TIDY_FLAGS) $$($(PKG_CONFIG) --cflags fuse3)

format: ## rewrite the C sources in the project's format
	clang-format -i $(SOURCES)

# Other people's event lists, group files and CPUID dumps are read in place, and are no part of this tree.
DATA ?= ../shared/data

.PHONY: check-data
check-data: all sim ## check the tables against the vendors' and LIKWID's files in DATA
	PMUGATE_BUILD=$(abspath $(B)) PMUGATE_DATA=$(abspath $(DATA)) $(PYTEST) tests/data $(PYTEST_FLAGS)

check-data: $(B)/tests/tables $(B)/tests/formulas
$(B)/tests/formulas: $(B)/obj/tests/data/formulas.o $(B)/tests/client.a $(B)/tests/arch.a
	$(LINK) $(CLIENT_LIBS)
check-data: $(B)/tests/encode
$(B)/tests/encode: $(B)/obj/tests/data/encode.o $(B)/tests/client.a $(B)/tests/arch.a
	$(LINK) $(CLIENT_LIBS)
$(B)/tests/tables: $(B)/obj/tests/data/tables.o $(B)/tests/arch.a
	$(LINK)

check-data: $(B)/tests/detect
$(B)/tests/detect: $(B)/obj/tests/data/detect.o $(B)/tests/arch.a
	$(LINK)

check-data: $(B)/tests/topdown
$(B)/tests/topdown: $(call objects,tests/data/topdown.c) $(B)/tests/client.a $(B)/tests/arch.a
	$(LINK) $(CLIENT_LIBS)

include tests/packages/rules.mk
