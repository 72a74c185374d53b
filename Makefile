# `make help` lists the targets. Each folder's rules are in a .mk file of its own.

VERSION := 0.2.0
PREFIX ?= /usr/local
B ?= build

CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Wundef -Wwrite-strings -Wno-missing-field-initializers \
	$(if $(WERROR),-Werror)
HARDENING := -fPIC -fstack-protector-strong -fstack-clash-protection -fvisibility=hidden \
	-U_FORTIFY_SOURCE $(if $(SANITIZE),,-D_FORTIFY_SOURCE=2)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)

ALL_CPPFLAGS = -I. -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPMG_VERSION='"$(VERSION)"' $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 $(WARNINGS) $(HARDENING) $(SANITIZERS) $(CFLAGS)
ALL_LDFLAGS = -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed $(SANITIZERS) $(LDFLAGS)

objects = $(patsubst %.c,$(B)/obj/%.o,$(1))
# Asked when a recipe runs, since `make setup test` installs the packages first.
libs = $$($(PKG_CONFIG) --libs $(1))
LINK = mkdir -p $(@D) && $(CC) -pie $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^)

ARCH_OBJECTS := $(call objects,$(filter-out arch/events/%,$(wildcard arch/*.c arch/*/*.c)))
EVENT_OBJECTS := $(call objects,$(wildcard arch/events/*.c arch/events/*/*.c))

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all install uninstall setup clean help

all: ## build the daemon, the library and the command into build/
install: ## install under PREFIX (/usr/local); DESTDIR is honoured
uninstall: ## remove what install put there

setup: ## install the Debian packages that the build, the demo and the tests need
	@.ci/setup

clean: ## remove build/
	rm -rf $(B)

help: ## show this list
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 12

# With `setup` among the goals nothing compiles before it, even under -j.
$(B)/obj/%.o: %.c Makefile | $(filter setup,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

include accessd/rules.mk client/rules.mk client/marker/rules.mk tests/sim/rules.mk tests/sim/mounted/rules.mk tests/rules.mk
include client/bindings/rules.mk client/report/html/rules.mk client/pin/rules.mk client/cli/selftest/rules.mk
include client/cli/peaks/rules.mk client/cli/perfctr/rules.mk
include tests/system/programs/rules.mk tests/old/rules.mk tests/peers/rules.mk tests/docs/rules.mk docs/man/rules.mk
include tests/demo/rules.mk tests/practice/rules.mk tests/soak/rules.mk tests/fuzz/rules.mk tests/guest/rules.mk tests/bench/rules.mk
-include $(shell find $(B)/obj -name '*.d' 2>/dev/null)
