# A program of its own, so that it uses the marker library as users' programs do.
SELFTEST_FILE := lib/pmugate/selftest-kernels
SELFTEST_MAIN := $(call objects,client/cli/selftest/kernels/main.c)
SELFTEST_KERNELS := $(call objects,client/cli/selftest/kernels/kernels.c)

all: $(B)/$(SELFTEST_FILE)

$(B)/$(SELFTEST_FILE): $(SELFTEST_MAIN) $(SELFTEST_KERNELS) $(MARKER_LIBRARY)
	$(LINK) $(MARKER_LIBRARY) -Wl,-rpath,'$$ORIGIN/..'

.PHONY: install-selftest uninstall-selftest
install: install-selftest
install-selftest: $(B)/$(SELFTEST_FILE)
	install -D -m 755 $< "$(DESTDIR)$(PREFIX)/$(SELFTEST_FILE)"

# The bindings' rule then removes the folder.
uninstall-bindings: uninstall-selftest
uninstall-selftest:
	rm -f "$(DESTDIR)$(PREFIX)/$(SELFTEST_FILE)"
