ACCESSD := $(B)/sbin/pmugate-accessd
# Everything but the device layer, which the tests replace.
ACCESSD_OBJECTS := $(call objects,$(filter-out accessd/device.c,$(wildcard accessd/*.c accessd/*/*.c))) \
	$(ARCH_OBJECTS)
ACCESSD_LIBS = $(call libs,inih libcap libseccomp)

all: $(ACCESSD)

$(ACCESSD): $(ACCESSD_OBJECTS) $(call objects,accessd/device.c)
	$(LINK) $(ACCESSD_LIBS) $(call libs,libpci)

.PHONY: install-accessd uninstall-accessd
install: install-accessd
install-accessd: $(ACCESSD)
	install -D -m 755 $(ACCESSD) "$(DESTDIR)$(PREFIX)/sbin/pmugate-accessd"
	install -D -m 644 accessd/dist/accessd.conf "$(DESTDIR)$(PREFIX)/share/pmugate/accessd.conf"

uninstall: uninstall-accessd
uninstall-accessd:
	rm -f "$(DESTDIR)$(PREFIX)/sbin/pmugate-accessd" "$(DESTDIR)$(PREFIX)/share/pmugate/accessd.conf"
