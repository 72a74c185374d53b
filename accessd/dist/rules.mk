# The service files, the source tarball, and the packages that are built from it.

UNITS := pmugate-accessd.service pmugate-monitor.service
UNIT_DIR = $(DESTDIR)$(PREFIX)/lib/systemd/system
# Each is installed as lib/NAME.d/pmugate.conf.
BOOT_SETTINGS := sysusers modules-load

.PHONY: install-units uninstall-units
install: install-units
install-units:
	install -d -m 755 "$(UNIT_DIR)"
	for unit in $(UNITS); do \
		sed 's|@PREFIX@|$(FULL_PREFIX)|' accessd/dist/systemd/$$unit >"$(UNIT_DIR)/$$unit" && \
		chmod 644 "$(UNIT_DIR)/$$unit" || exit; \
	done
	for name in $(BOOT_SETTINGS); do install -D -m 644 accessd/dist/systemd/$$name.conf \
		"$(DESTDIR)$(PREFIX)/lib/$$name.d/pmugate.conf" || exit; done

uninstall: uninstall-units
uninstall-units:
	rm -f $(foreach unit,$(UNITS),"$(UNIT_DIR)/$(unit)") \
		$(foreach name,$(BOOT_SETTINGS),"$(DESTDIR)$(PREFIX)/lib/$(name).d/pmugate.conf")

RELEASE := pmugate-$(VERSION)
DIST := $(B)/dist
TARBALL := $(DIST)/$(RELEASE).tar.gz
DIST_FILES := LICENSE Makefile README.md accessd arch client docs groups tests .ci .gitignore \
	$(wildcard .clang-*)
MAINTAINER ?= The pmugate authors <pmugate@packages.example>

# A package's own make must not inherit this one's folders or job server.
OWN_MAKE := env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL -u B -u DESTDIR -u PREFIX -u SANITIZE
FILL_IN = sed -e 's/@VERSION@/$(VERSION)/' -e 's/@MAINTAINER@/$(MAINTAINER)/' \
	-e "s/@DATE@/$$(date -R $${SOURCE_DATE_EPOCH:+-d @$$SOURCE_DATE_EPOCH})/"

.PHONY: dist deb rpm
dist: ## pack the sources into build/dist/
	mkdir -p $(DIST)
	tar -czf $(TARBALL) --sort=name --owner=0 --group=0 --numeric-owner --mode=go=rX \
		--exclude=__pycache__ --exclude='.*_cache' --exclude='*.mod' \
		--transform='s|^|$(RELEASE)/|S' $(DIST_FILES)

deb: dist ## build Debian packages into build/dist/
	rm -rf $(DIST)/$(RELEASE) $(DIST)/*.deb
	tar -xzf $(TARBALL) -C $(DIST)
	cd $(DIST)/$(RELEASE) && cp -r accessd/dist/debian debian && \
		$(FILL_IN) -i debian/changelog debian/control && \
		$(OWN_MAKE) dpkg-buildpackage --build=binary --no-sign $(DEB_FLAGS)
	rm -rf $(DIST)/$(RELEASE)

rpm: dist ## build RPM packages into build/dist/
	rm -rf $(DIST)/rpm $(DIST)/*.rpm
	$(FILL_IN) accessd/dist/pmugate.spec >$(DIST)/pmugate.spec
	$(OWN_MAKE) rpmbuild -ba --define '_topdir $(abspath $(DIST))/rpm' \
		--define '_sourcedir $(abspath $(DIST))' $(RPM_FLAGS) $(DIST)/pmugate.spec
	mv $(DIST)/rpm/RPMS/*/*.rpm $(DIST)/rpm/SRPMS/*.rpm $(DIST)
	rm -rf $(DIST)/rpm
