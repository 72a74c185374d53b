PIN_FILE := lib/pmugate/libpmugate-pin.so
PIN_OBJECTS := $(call objects,$(wildcard client/pin/*.c))

all: $(B)/$(PIN_FILE)
$(PMUGATE): | $(B)/$(PIN_FILE)

# It is loaded into any program, so it must not bring a sanitizer's runtime along.
$(PIN_OBJECTS) $(B)/$(PIN_FILE): SANITIZERS :=

$(B)/$(PIN_FILE): $(PIN_OBJECTS)
	@mkdir -p $(@D)
	$(CC) -shared $(ALL_LDFLAGS) -Wl,-Bsymbolic-functions -o $@ $^ -ldl -pthread

.PHONY: install-pin uninstall-pin
install: install-pin
install-pin: $(B)/$(PIN_FILE)
	install -D -m 644 $< "$(DESTDIR)$(PREFIX)/$(PIN_FILE)"

# The bindings' rule then removes the folder.
uninstall-bindings: uninstall-pin
uninstall-pin:
	rm -f "$(DESTDIR)$(PREFIX)/$(PIN_FILE)"
