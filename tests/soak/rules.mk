SOAK := $(B)/tests/soak

$(SOAK): $(call objects,$(wildcard tests/soak/*.c)) $(SIM_OBJECTS)
	$(LINK) $(SIM_LIBS)

sim: $(SOAK)
