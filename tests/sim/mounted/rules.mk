# The emulation of instructions needs x86-64, and pmusim-mount needs libfuse3 as well. Tests that
# miss one of them skip.
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)

sim: $(B)/tests/libpmusim-clock.so $(B)/tests/libpmusim-preload.so $(B)/tests/pmusim-probe mounted-if-fuse

# Decided in a recipe, since `make setup test` installs libfuse3 after the rules have been read.
.PHONY: mounted-if-fuse
mounted-if-fuse: $(SIM_OBJECTS)
	@if $(PKG_CONFIG) --exists 'fuse3 >= 3.3'; then \
		$(MAKE) -s --no-print-directory $(B)/tests/pmusim-mount; \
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

$(B)/tests/libpmusim-preload.so: $(PRELOAD_OBJECTS)
	@mkdir -p $(@D)
	$(CC) -shared -Wl,-z,initfirst,-z,defs $(filter-out $(SANITIZERS),$(ALL_LDFLAGS)) -o $@ $^ \
		$(SIM_LIBS) -ldl

$(B)/tests/libpmusim-clock.so: $(call preload_objects,tests/sim/follower.c)
	@mkdir -p $(@D)
	$(CC) -shared -Wl,-z,defs $(filter-out $(SANITIZERS),$(ALL_LDFLAGS)) -o $@ $^ $(SIM_LIBS)

endif
