SIM_OBJECTS := $(call objects,$(wildcard tests/sim/model/*.c tests/sim/zen/*.c tests/sim/kernel/*.c))
SIM_LIBS := -pthread

.PHONY: sim
sim: $(B)/tests/pmusim $(B)/tests/pmugate-accessd-sim

$(B)/tests/pmusim: $(call objects,$(wildcard tests/sim/pmusim/*.c)) $(SIM_OBJECTS)
	$(LINK) $(SIM_LIBS)

# The sanitizers need system calls that the daemon's filter forbids.
SIM_UNFILTERED := -Wl,--wrap=filter_install

$(B)/tests/pmugate-accessd-sim: $(ACCESSD_OBJECTS) $(call objects,tests/sim/linked.c) $(SIM_OBJECTS)
	$(LINK) $(if $(SANITIZE),$(SIM_UNFILTERED)) $(ACCESSD_LIBS) $(SIM_LIBS)
