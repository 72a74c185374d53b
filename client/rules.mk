PMUGATE := $(B)/bin/pmugate
SONAME := libpmugate.so.1
LIBRARY := $(B)/lib/$(SONAME)

# In this order: a folder includes only those before it. `make lint` checks that.
LIBRARY_FOLDERS := base machine formula events groups plan result source session
COMMAND_FOLDERS := analysis regions sheet stored report cli

# These run inside the user's program. They link libc alone, so of base/ they can use only headers.
STANDALONE_FOLDERS := marker pin
PUBLIC_HEADERS := pmugate pmugate-marker

# The command may include the standalone folders too. The bindings build on the library,
# and liblikwid also on the regions and the sheets.
.PHONY: lint-client
lint: lint-client
lint-client:
	tests/lint/includes.py client \
		"$(PUBLIC_HEADERS) $(LIBRARY_FOLDERS) $(STANDALONE_FOLDERS) $(COMMAND_FOLDERS)" \
		$(foreach folder,$(STANDALONE_FOLDERS),"$(PUBLIC_HEADERS) base $(folder)") \
		"$(PUBLIC_HEADERS) $(LIBRARY_FOLDERS) marker regions sheet bindings" "$(PUBLIC_HEADERS) examples" \
		--outside arch accessd/protocol.h

objects_in = $(call objects,$(sort $(shell find $(addprefix client/,$(1)) -name '*.c')))

# Only the command reads and writes JSON, so programs that use the library do not load jansson.
LIBRARY_OBJECTS := $(call objects_in,$(LIBRARY_FOLDERS))
CLIENT_OBJECTS := $(LIBRARY_OBJECTS) $(call objects_in,$(filter-out cli,$(COMMAND_FOLDERS))) \
	$(call objects,client/marker/perf.c)
# The self-test's kernels have a main() of their own.
COMMAND_OBJECTS := $(filter-out %/selftest/kernels/main.o %/selftest/kernels/kernels.o,$(call objects_in,cli))
LIBRARY_LIBS := -lm -ldl -pthread
CLIENT_LIBS = $(call libs,jansson) $(LIBRARY_LIBS)

# The examples include <pmugate.h>, as users do.
TIDY_FLAGS += -Iclient

# The build tree is laid out like an installation, so programs find their groups the same way.
CLIENT_DATA := $(B)/share/pmugate/groups
GROUP_FILES := $(wildcard groups/*/*.txt groups/*/*.metrics groups/likwid/*.list groups/likwid/*/*.txt)

all: $(PMUGATE) $(LIBRARY) $(B)/lib/pkgconfig/pmugate.pc $(B)/include/pmugate.h $(CLIENT_DATA)

$(PMUGATE): $(COMMAND_OBJECTS) $(CLIENT_OBJECTS) $(ARCH_OBJECTS) $(EVENT_OBJECTS) | $(CLIENT_DATA)
	$(LINK) $(CLIENT_LIBS)

$(LIBRARY): $(LIBRARY_OBJECTS) $(ARCH_OBJECTS) $(EVENT_OBJECTS) client/libpmugate.map
	@mkdir -p $(@D)
	$(CC) -shared $(ALL_LDFLAGS) -Wl,-soname,$(SONAME),--version-script,client/libpmugate.map \
		$(if $(SANITIZE),,-z defs) -o $@ $(filter %.o,$^) $(LIBRARY_LIBS)
	ln -sf $(SONAME) $(@D)/libpmugate.so

$(B)/lib/pkgconfig/pmugate.pc: client/pmugate.pc.in Makefile
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< >$@

$(B)/include/pmugate.h: client/pmugate.h
	install -D -m 644 $< $@

# The folders are prerequisites too, so that a file that was removed goes from the copy.
$(CLIENT_DATA): $(GROUP_FILES) $(wildcard groups groups/*/ groups/*/*/)
	rm -rf $@
	mkdir -p $@
	for file in $(GROUP_FILES); do install -D -m 644 $$file $(@D)/$$file || exit; done

.PHONY: install-client uninstall-client
install: install-client
install-client: $(PMUGATE) $(LIBRARY) $(B)/lib/pkgconfig/pmugate.pc
	install -D -m 755 $(PMUGATE) "$(DESTDIR)$(PREFIX)/bin/pmugate"
	install -D -m 644 $(LIBRARY) "$(DESTDIR)$(PREFIX)/lib/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(PREFIX)/lib/libpmugate.so"
	install -D -m 644 $(B)/lib/pkgconfig/pmugate.pc "$(DESTDIR)$(PREFIX)/lib/pkgconfig/pmugate.pc"
	install -D -m 644 client/pmugate.h "$(DESTDIR)$(PREFIX)/include/pmugate.h"
	for file in $(GROUP_FILES); do \
		install -D -m 644 $$file "$(DESTDIR)$(PREFIX)/share/pmugate/$$file" || exit; done

# Groups that a site has added stay, and so do their folders.
uninstall: uninstall-client
uninstall-client: uninstall-accessd
	rm -f $(foreach file,bin/pmugate lib/$(SONAME) lib/libpmugate.so lib/pkgconfig/pmugate.pc \
		include/pmugate.h $(addprefix share/pmugate/,$(GROUP_FILES)),"$(DESTDIR)$(PREFIX)/$(file)")
	test ! -d "$(DESTDIR)$(PREFIX)/share/pmugate" || \
		find "$(DESTDIR)$(PREFIX)/share/pmugate" -type d -empty -delete
