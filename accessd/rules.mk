ACCESSD := $(B)/sbin/pmugate-accessd
# Everything but the device layer, which the tests replace.
ACCESSD_OBJECTS := $(call objects,$(filter-out accessd/device.c,$(wildcard accessd/*.c accessd/*/*.c))) \
	$(ARCH_OBJECTS)
ACCESSD_LIBS = $(call libs,inih libcap libseccomp) -pthread

all: $(ACCESSD)

$(ACCESSD): $(ACCESSD_OBJECTS) $(call objects,accessd/device.c)
	$(LINK) $(ACCESSD_LIBS) $(call libs,libpci)

# In this order: a part includes only those before it. `make lint` checks that.
ACCESSD_PARTS := protocol base directory device state machine hardware sandbox policy lease server summary main

.PHONY: lint-accessd
lint: lint-accessd
lint-accessd:
	tests/lint/includes.py accessd "$(ACCESSD_PARTS)" --outside arch

.PHONY: install-accessd uninstall-accessd
install: install-accessd
install-accessd: $(ACCESSD)
	install -D -m 755 $(ACCESSD) "$(DESTDIR)$(PREFIX)/sbin/pmugate-accessd"
	install -D -m 644 accessd/dist/accessd.conf "$(DESTDIR)$(PREFIX)/share/pmugate/accessd.conf"

# Slurm gives its prolog no PATH, so the scripts are told where pmugate is.
SLURM_DIR = $(DESTDIR)$(PREFIX)/share/pmugate/slurm

.PHONY: install-slurm uninstall-slurm
install: install-slurm
install-slurm:
	install -d -m 755 "$(SLURM_DIR)"
	for script in prolog epilog; do \
		sed 's|@BINDIR@|$(PREFIX)/bin|' accessd/dist/slurm/$$script >"$(SLURM_DIR)/$$script" && \
		chmod 755 "$(SLURM_DIR)/$$script" || exit; \
	done

uninstall: uninstall-slurm
uninstall-slurm:
	rm -f "$(SLURM_DIR)/prolog" "$(SLURM_DIR)/epilog"
	[ ! -d "$(SLURM_DIR)" ] || rmdir --ignore-fail-on-non-empty "$(SLURM_DIR)"

uninstall: uninstall-accessd
uninstall-accessd:
	rm -f "$(DESTDIR)$(PREFIX)/sbin/pmugate-accessd" "$(DESTDIR)$(PREFIX)/share/pmugate/accessd.conf"

include accessd/dist/rules.mk
