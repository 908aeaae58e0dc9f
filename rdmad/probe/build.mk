# The responder, and the messages that it shares with rdmactl. Only these two link librdmacm: it keeps open
# every device that it has used.

RDMACM_LIBS = $(shell $(PKG_CONFIG) --libs librdmacm)

$(BUILD)/bin/rdmactl $(BUILD)/bin/rdmad-probe: LDLIBS += $(RDMACM_LIBS)

$(BUILD)/bin/rdmactl: $(call objects,rdmad/probe/wire.c rdmad/probe/channel.c)

$(BUILD)/bin/rdmad-probe: $(call objects,rdmad/probe/*.c) $(BUILD)/libcore.a
	$(link)

$(BUILD)/tests/unit/test-probe: $(call objects,rdmad/probe/wire.c rdmactl/probe/fold.c)

all: $(BUILD)/bin/rdmad-probe

.PHONY: install-probe uninstall-probe

install: install-probe
install-probe: $(BUILD)/bin/rdmad-probe
	install -D -m 755 -t "$(DESTDIR)$(LIBEXECDIR)" $<

uninstall: uninstall-probe
uninstall-probe:
	rm -f "$(DESTDIR)$(LIBEXECDIR)/rdmad-probe"
