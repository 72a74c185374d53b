TRIAD := $(B)/tests/triad

$(TRIAD): $(call objects,tests/demo/triad.c) $(SIM_OBJECTS) $(B)/lib/libpmugate-marker.so.1
	$(LINK) $(B)/lib/libpmugate-marker.so.1 -Wl,-rpath,'$$ORIGIN/../lib' $(SIM_LIBS)

.PHONY: demo
demo: $(PMUGATE) $(TRIAD) $(B)/tests/pmusim $(B)/tests/pmugate-accessd-sim ## measure a small program: on this host, and then through a daemon, real or simulated
	@tests/demo/demo.sh $(B)

test-programs test-system: $(TRIAD)
