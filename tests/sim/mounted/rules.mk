# The emulation of instructions needs x86-64, and the mounted form needs libfuse3 and Zydis 4 as well.
# Tests that miss one of them skip.
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)

sim: $(B)/tests/libpmusim-clock.so $(B)/tests/libpmusim-preload.so $(B)/tests/pmusim-probe mounted-if-possible

# Decided in a recipe, since `make setup test` installs the libraries after the rules have been read.
.PHONY: mounted-if-possible
mounted-if-possible: $(SIM_OBJECTS) $(B)/tests/libpmusim-preload.so
	@if $(PKG_CONFIG) --exists 'fuse3 >= 3.3' && \
		grep -qs ZydisDecoderDecodeInstruction /usr/include/Zydis/Decoder.h; then \
		$(MAKE) -s --no-print-directory $(B)/tests/pmusim-mount $(B)/tests/libpmusim-mounted.so; \
	fi

$(B)/obj/tests/sim/mounted/files.o: ALL_CPPFLAGS += $$($(PKG_CONFIG) --cflags fuse3)

$(B)/tests/pmusim-mount: $(call objects,$(wildcard tests/sim/mounted/*.c)) $(SIM_OBJECTS)
	$(LINK) $(call libs,fuse3) $(SIM_LIBS)

$(B)/tests/pmusim-probe: $(call objects,tests/sim/mounted/preload/probe.c)
	$(LINK) -pthread -ldl

# The library is loaded into programs that have no sanitizer, so it has objects of its own.
preload_objects = $(patsubst $(B)/obj/%,$(B)/obj/preload/%,$(SIM_OBJECTS) $(call objects,$(1)))
PRELOAD_OBJECTS := $(call preload_objects, \
	$(addprefix tests/sim/mounted/preload/,instructions.c perf.c rdpru.c signals.c))

$(B)/obj/preload/%.o: %.c Makefile | $(filter setup,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(filter-out $(SANITIZERS),$(ALL_CFLAGS)) -MMD -MP -c -o $@ $<

LINK_PRELOAD = mkdir -p $(@D) && $(CC) -shared -Wl,-z,initfirst,-z,defs \
	$(filter-out $(SANITIZERS),$(ALL_LDFLAGS)) -o $@ $^ $(SIM_LIBS) -ldl

$(B)/tests/libpmusim-preload.so: $(PRELOAD_OBJECTS)
	$(LINK_PRELOAD)

$(B)/tests/libpmusim-mounted.so: $(PRELOAD_OBJECTS) $(call preload_objects,tests/sim/mounted/preload/cpuid.c)
	$(LINK_PRELOAD) -lZydis

$(B)/tests/libpmusim-clock.so: $(call preload_objects,tests/sim/follower.c)
	@mkdir -p $(@D)
	$(CC) -shared -Wl,-z,defs $(filter-out $(SANITIZERS),$(ALL_LDFLAGS)) -o $@ $^ $(SIM_LIBS)

endif
