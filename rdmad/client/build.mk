# librdmad, and the examples that show it and the bus.

LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include

CLIENT_SONAME := librdmad.so.1
CLIENT := $(BUILD)/lib/$(CLIENT_SONAME)
CLIENT_SOURCES := $(wildcard rdmad/client/*.c rdmad/core/table/*.c) rdmad/core/base/error.c

.PHONY: install-client uninstall-client examples

all: $(CLIENT)

$(BUILD)/%.pic.o: %.c
	@mkdir -p $(@D)
	@echo "  CC    $< (shared)"
	@$(CC) $(OUR_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) -fPIC -fno-semantic-interposition \
		-ffunction-sections $(DEPENDENCIES) -c -o $@ $<

# What the library does not call is dropped, and what is left must need libc alone.
$(CLIENT): $(CLIENT_SOURCES:%.c=$(BUILD)/%.pic.o) rdmad/client/librdmad.map
	@mkdir -p $(@D)
	@echo "  LINK  $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(CLIENT_SONAME),--gc-sections,-z,defs \
		-Wl,--version-script,rdmad/client/librdmad.map -o $@ $(filter %.o,$^)
	@ln -sf $(CLIENT_SONAME) $(@D)/librdmad.so

$(BUILD)/lib/librdmad.pc: rdmad/client/librdmad.pc.in FORCE
	@mkdir -p $(@D)
	@sed -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' -e 's|@VERSION@|$(VERSION)|' $< \
		>$@.new && mv -f $@.new $@

UPDATE_LINKER_CACHE = [ -n "$(DESTDIR)" ] || [ "$$(id -u)" -ne 0 ] || ldconfig

install: install-client
install-client: $(CLIENT) $(BUILD)/lib/librdmad.pc
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(CLIENT)
	ln -sf $(CLIENT_SONAME) "$(DESTDIR)$(LIBDIR)/librdmad.so"
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)/pkgconfig" $(BUILD)/lib/librdmad.pc
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)" rdmad/client/rdmad.h
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/doc/rdmad/programs" examples/*.c examples/*.py
	$(UPDATE_LINKER_CACHE)

uninstall: uninstall-client
uninstall-client:
	rm -f $(foreach file,$(CLIENT_SONAME) librdmad.so pkgconfig/librdmad.pc,"$(DESTDIR)$(LIBDIR)/$(file)")
	rm -f "$(DESTDIR)$(INCLUDEDIR)/rdmad.h"
	$(UPDATE_LINKER_CACHE)

# $(call client_programs,FOLDER): each FOLDER/NAME.c is a program that includes <rdmad.h>, as a user's would.
define client_programs
$(BUILD)/$(1)/%.o: OUR_CPPFLAGS += -Irdmad/client
$(BUILD)/lint/$(1)/%.ok: OUR_CPPFLAGS += -Irdmad/client
$(patsubst %.c,$(BUILD)/%,$(wildcard $(1)/*.c)): %: %.o $(CLIENT)
	@echo "  LINK  $$@"
	@$$(CC) $$(CFLAGS) $$(LDFLAGS) -o $$@ $$(filter %.o,$$^) $$(OUR_LIBS) $(CLIENT) -Wl,-rpath,$(abspath $(BUILD))/lib
endef

EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c))
$(eval $(call client_programs,examples))

examples unit-tests lab-programs: $(EXAMPLES)
