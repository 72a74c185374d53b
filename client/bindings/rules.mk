LIKWID_DIR := lib/pmugate/likwid
LIKWID_SONAME := libpmugate-likwid.so.1
LIKWID_SOURCES := $(wildcard client/bindings/likwid/*.c)
LIKWID_OBJECTS := $(call objects,$(filter-out %/preload.c,$(LIKWID_SOURCES)))
PRELOAD_OBJECTS := $(call objects,$(filter-out %/machine.c %/timer.c,$(LIKWID_SOURCES)))
PERFMON_FILE := lib/pmugate/libpmugate-perfmon.so
PRELOAD_FILE := lib/pmugate/libpmugate-preload.so
CMAKE_FILES := lib/cmake/pmugate/pmugate-config.cmake $(LIKWID_DIR)/lib/cmake/likwid/likwid-config.cmake
PYTHON_DIR := lib/pmugate/python/pmugate
PYTHON_FILES := $(addprefix $(PYTHON_DIR)/,py.typed $(notdir $(wildcard client/bindings/python/pmugate/*.py)))

# A compiled module suits one compiler only; the others use the source beside it.
GFORTRAN ?= gfortran
FORTRAN_MODULES := include/pmugate_marker.mod $(LIKWID_DIR)/include/likwid.mod
BINDING_FILES := lib/$(LIKWID_SONAME) lib/pkgconfig/pmugate-likwid.pc $(PERFMON_FILE) $(PYTHON_FILES) \
	$(PRELOAD_FILE) $(CMAKE_FILES) include/pmugate-marker.hpp include/pmugate_marker.f90 \
	$(addprefix $(LIKWID_DIR)/include/,likwid.h likwid-marker.h likwid.f90) \
	$(if $(shell command -v $(GFORTRAN)),$(FORTRAN_MODULES))

# The examples include <likwid-marker.h>, as users do.
TIDY_FLAGS += -Iclient/bindings/likwid

all: $(addprefix $(B)/,$(BINDING_FILES) $(LIKWID_DIR)/lib/liblikwid.so)

$(MARKER_LIBRARY): $(call objects,client/bindings/fortran.c)

$(LIKWID_OBJECTS) $(call objects,client/bindings/fortran.c): ALL_CFLAGS += -O2 -fno-plt

# Arguments: the file, its soname, and the way from it to libpmugate-marker.
link_likwid = $(CC) -shared $(ALL_LDFLAGS) -Xlinker -soname -Xlinker "$(2)" \
	-Wl,-Bsymbolic,-rpath,'$$ORIGIN$(3)' -o "$(1)" $(LIKWID_OBJECTS) $(MARKER_LIBRARY) -ldl -pthread

$(B)/lib/$(LIKWID_SONAME): $(LIKWID_OBJECTS) $(MARKER_LIBRARY)
	$(call link_likwid,$@,$(LIKWID_SONAME),)
	ln -sf $(LIKWID_SONAME) $(@D)/libpmugate-likwid.so

# The same code, for Makefiles that say -llikwid and give no rpath. Its soname is its full path,
# which is then what their programs ask the loader for; LIKWID's own library cannot come instead.
$(B)/$(LIKWID_DIR)/lib/liblikwid.so: $(LIKWID_OBJECTS) $(MARKER_LIBRARY)
	@mkdir -p $(@D)
	$(call link_likwid,$@,$(abspath $@),/../../..)

# What touches the counters, for a program that gets its other calls from LIKWID's own library. That
# library calls its own topology_init() by name, and would be left without its data if ours answered.
$(B)/$(PRELOAD_FILE): $(PRELOAD_OBJECTS) $(MARKER_LIBRARY)
	@mkdir -p $(@D)
	$(CC) -shared $(ALL_LDFLAGS) -Wl,-Bsymbolic,-rpath,'$$ORIGIN/..' -o $@ $^ -ldl -pthread

$(B)/lib/cmake/pmugate/%: client/bindings/cmake/%
	install -D -m 644 $< $@

$(B)/$(LIKWID_DIR)/lib/cmake/likwid/%: client/bindings/cmake/%
	install -D -m 644 $< $@

# It has the library's code within it, since it needs more of a session than <pmugate.h> gives.
$(B)/$(PERFMON_FILE): $(call objects_in,bindings/perfmon regions sheet) $(LIBRARY_OBJECTS) \
		$(call objects,client/marker/perf.c) $(ARCH_OBJECTS) $(EVENT_OBJECTS) client/bindings/perfmon/perfmon.map
	@mkdir -p $(@D)
	$(CC) -shared $(ALL_LDFLAGS) -Wl,--version-script,$(filter %.map,$^) \
		$(if $(SANITIZE),,-z defs) -o $@ $(filter %.o,$^) $(LIBRARY_LIBS)

$(B)/$(PYTHON_DIR)/%: client/bindings/python/pmugate/%
	install -D -m 644 $< $@

.PHONY: lint-python
lint: lint-python
lint-python:
	mypy --strict --cache-dir /dev/null client/bindings/python/pmugate

$(B)/lib/pkgconfig/pmugate-likwid.pc: client/bindings/likwid/pmugate-likwid.pc.in Makefile
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< >$@

$(B)/include/pmugate-marker.hpp $(B)/include/pmugate_marker.f90: $(B)/include/%: client/bindings/%
	install -D -m 644 $< $@

$(B)/$(LIKWID_DIR)/include/%: client/bindings/likwid/%
	install -D -m 644 $< $@

# gfortran leaves a module that has not changed untouched.
$(addprefix $(B)/,$(FORTRAN_MODULES)): %.mod: %.f90
	$(GFORTRAN) -fsyntax-only -J $(@D) $< && touch $@

FULL_PREFIX = $(if $(filter-out /%,$(firstword $(PREFIX))),$(CURDIR)/)$(PREFIX)
LIBLIKWID := $(LIKWID_DIR)/lib/liblikwid.so

.PHONY: install-bindings uninstall-bindings
install: install-bindings
install-bindings: $(addprefix $(B)/,$(BINDING_FILES))
	for file in $(BINDING_FILES); do \
		install -D -m 644 $(B)/$$file "$(DESTDIR)$(PREFIX)/$$file" || exit; done
	ln -sf $(LIKWID_SONAME) "$(DESTDIR)$(PREFIX)/lib/libpmugate-likwid.so"
	install -d "$(DESTDIR)$(PREFIX)/$(LIKWID_DIR)/lib"
	$(call link_likwid,$(DESTDIR)$(PREFIX)/$(LIBLIKWID),$(FULL_PREFIX)/$(LIBLIKWID),/../../..)
	chmod 644 "$(DESTDIR)$(PREFIX)/$(LIBLIKWID)"

uninstall: uninstall-bindings
uninstall-bindings:
	rm -rf "$(DESTDIR)$(PREFIX)/$(PYTHON_DIR)/__pycache__"
	rm -f $(foreach file,$(sort $(BINDING_FILES) $(FORTRAN_MODULES)) $(LIBLIKWID) \
		lib/libpmugate-likwid.so,"$(DESTDIR)$(PREFIX)/$(file)")
	test ! -d "$(DESTDIR)$(PREFIX)/lib/cmake/pmugate" || \
		rmdir --ignore-fail-on-non-empty "$(DESTDIR)$(PREFIX)/lib/cmake/pmugate" "$(DESTDIR)$(PREFIX)/lib/cmake"
	test ! -d "$(DESTDIR)$(PREFIX)/lib/pmugate" || \
		find "$(DESTDIR)$(PREFIX)/lib/pmugate" -type d -empty -delete
