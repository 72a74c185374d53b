# The man pages and the bash completion.

SCDOC ?= scdoc
MANDIR ?= $(PREFIX)/share/man
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions

MAN_PAGES := $(basename $(notdir $(wildcard docs/man/*.scd)))
# pmugate.1 goes to man1/pmugate.1.
man_path = man$(subst .,,$(suffix $(1)))/$(1)

.PHONY: man install-man uninstall-man
all: man
man: $(addprefix $(B)/man/,$(MAN_PAGES))

$(B)/man/%: docs/man/%.scd | $(filter setup,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	$(SCDOC) <$< >$@

# Where this build's programs cannot run, those of another build folder give the help.
HELP_FROM ?= $(B)

$(B)/man/pmugate.1: $(HELP_FROM)/bin/pmugate
$(B)/man/pmugate-accessd.8: $(HELP_FROM)/sbin/pmugate-accessd
$(B)/man/pmugate.1 $(B)/man/pmugate-accessd.8: $(B)/man/%: docs/man/%.scd docs/man/insert-help.sh | $(filter setup,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	docs/man/insert-help.sh $(HELP_FROM) <$< >$@.scd
	$(SCDOC) <$@.scd >$@

install: install-man
install-man: man
	$(foreach page,$(MAN_PAGES), \
		install -D -m 644 $(B)/man/$(page) "$(DESTDIR)$(MANDIR)/$(call man_path,$(page))" &&) :
	install -D -m 644 client/cli/completion/pmugate.bash "$(DESTDIR)$(COMPLETIONDIR)/pmugate"

uninstall: uninstall-man
uninstall-man:
	rm -f $(foreach page,$(MAN_PAGES),"$(DESTDIR)$(MANDIR)/$(call man_path,$(page))") \
		"$(DESTDIR)$(COMPLETIONDIR)/pmugate"
