PRACTICE := $(B)/tests/practice-app $(B)/tests/libpractice.so

$(B)/tests/practice-app: $(call objects,tests/practice/app.c) $(SIM_OBJECTS) $(MARKER_LIBRARY)
	$(LINK) $(MARKER_LIBRARY) -Wl,-rpath,'$$ORIGIN/../lib' -rdynamic $(call libs,libseccomp) $(SIM_LIBS) -lm

$(B)/tests/libpractice.so: $(call objects,tests/practice/kernel.c)
	$(CC) -shared $(ALL_LDFLAGS) -o $@ $^

sim: $(PRACTICE)

.PHONY: practice
practice: all sim ## open a shell on a simulated node, in which to follow the guide
	@tests/practice/practice.sh $(B)
