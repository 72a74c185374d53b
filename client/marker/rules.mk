MARKER_SONAME := libpmugate-marker.so.1
MARKER_LIBRARY := $(B)/lib/$(MARKER_SONAME)
MARKER_OBJECTS := $(call objects,$(wildcard client/marker/*.c))
MARKER_FILES := lib/$(MARKER_SONAME) lib/pkgconfig/pmugate-marker.pc include/pmugate-marker.h

all: $(addprefix $(B)/,$(MARKER_FILES))

# The boundaries have no array to protect, and their cost must not depend on the builder's flags.
# Names are short, so unrolling the loops over them costs more than it saves.
$(call objects,client/marker/boundary.c): ALL_CFLAGS += -O2 -fno-stack-protector -fno-plt \
	-fno-unroll-loops

# The kernel holds pointers into it for as long as a thread lives, so it is never unloaded.
$(MARKER_LIBRARY): $(MARKER_OBJECTS) client/marker/libpmugate-marker.map
	@mkdir -p $(@D)
	$(CC) -shared $(ALL_LDFLAGS) -Wl,-soname,$(MARKER_SONAME),-z,nodelete,-Bsymbolic \
		-Wl,--version-script,client/marker/libpmugate-marker.map -o $@ $(filter %.o,$^) -pthread
	ln -sf $(MARKER_SONAME) $(@D)/libpmugate-marker.so

$(B)/lib/pkgconfig/pmugate-marker.pc: client/marker/pmugate-marker.pc.in Makefile
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< >$@

$(B)/include/pmugate-marker.h: client/pmugate-marker.h
	install -D -m 644 $< $@

.PHONY: install-marker uninstall-marker
install: install-marker
install-marker: $(addprefix $(B)/,$(MARKER_FILES))
	for file in $(MARKER_FILES); do \
		install -D -m 644 $(B)/$$file "$(DESTDIR)$(PREFIX)/$$file" || exit; done
	ln -sf $(MARKER_SONAME) "$(DESTDIR)$(PREFIX)/lib/libpmugate-marker.so"

uninstall: uninstall-marker
uninstall-marker:
	rm -f $(foreach file,$(MARKER_FILES) lib/libpmugate-marker.so,"$(DESTDIR)$(PREFIX)/$(file)")
