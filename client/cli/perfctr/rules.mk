# The command under LIKWID's name. It is outside the PATH, so that it hides no installed LIKWID.
PERFCTR_LINK := $(LIKWID_DIR)/bin/likwid-perfctr
PERFCTR_TARGET := ../../../../bin/pmugate

all: $(B)/$(PERFCTR_LINK)

$(B)/$(PERFCTR_LINK): | $(PMUGATE)
	@mkdir -p $(@D)
	ln -sf $(PERFCTR_TARGET) $@

.PHONY: install-perfctr uninstall-perfctr
install: install-perfctr
install-perfctr:
	install -d "$(DESTDIR)$(PREFIX)/$(LIKWID_DIR)/bin"
	ln -sf $(PERFCTR_TARGET) "$(DESTDIR)$(PREFIX)/$(PERFCTR_LINK)"

# Before the empty folders are removed.
uninstall-bindings: uninstall-perfctr
uninstall-perfctr:
	rm -f "$(DESTDIR)$(PREFIX)/$(PERFCTR_LINK)"
