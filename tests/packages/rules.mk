DEBIAN_ROOT := $(B)/packages/root

$(DEBIAN_ROOT): tests/packages/root.sh
	@mkdir -p $(@D)
	tests/packages/root.sh $@ && touch $@

.PHONY: test-packages test-boot test-rpm
test-packages: sim deb $(DEBIAN_ROOT) ## install the packages, and a clone, into a fresh Debian root
	lintian --fail-on error,warning $(DIST)/*.changes
	@$(OWN_MAKE) unshare --mount --pid --fork --kill-child --mount-proc tests/packages/install.sh $(B)

test-boot: sim deb $(DEBIAN_ROOT) ## boot that root with systemd in QEMU, and test the units
	@tests/packages/boot.sh $(B)

test-rpm: rpm ## have rpm install, upgrade and remove the packages in a scratch root
	@tests/packages/rpm.sh $(B)
