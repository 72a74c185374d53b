DEBIAN_ROOT := $(B)/packages/root

$(DEBIAN_ROOT): tests/packages/root.sh
	@mkdir -p $(@D)
	tests/packages/root.sh $@ && touch $@

# The release that test-boot upgrades from.
RELEASED_COMMIT := bf4cc1a
RELEASED := $(B)/packages/released-$(RELEASED_COMMIT)

$(RELEASED):
	@$(OWN_MAKE) tests/packages/released.sh $(RELEASED_COMMIT) $@

.PHONY: test-packages test-boot test-rpm
test-packages: sim deb $(DEBIAN_ROOT) ## install the packages, and a clone, into a fresh Debian root
	lintian --fail-on error,warning $(DIST)/*.changes
	@$(OWN_MAKE) unshare --mount --pid --fork --kill-child --mount-proc tests/packages/install.sh $(B)

test-boot: sim deb $(DEBIAN_ROOT) $(RELEASED) ## boot that root in QEMU, with systemd and Slurm
	@tests/packages/boot.sh $(B) $(RELEASED)

test-rpm: rpm ## have rpm install, upgrade and remove the packages in a scratch root
	@tests/packages/rpm.sh $(B)
