sim: $(B)/tests/marked

$(B)/tests/marked: $(call objects,tests/system/programs/marked.c) $(SIM_OBJECTS) $(MARKER_LIBRARY)
	$(LINK) $(MARKER_LIBRARY) -Wl,-rpath,'$$ORIGIN/../lib' -rdynamic $(call libs,libseccomp) $(SIM_LIBS)

# With SANITIZE=thread, this is what looks for races in the marker runtime.
.PHONY: test-threads
test-threads: all sim
	PMUGATE_BUILD=$(abspath $(B)) PMUGATE_SANITIZE=$(SANITIZE) $(PYTEST) tests/system/test_markers_threads.py
