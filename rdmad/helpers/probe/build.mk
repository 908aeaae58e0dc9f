# The responder. Only it and rdmactl link librdmacm, which keeps open every device that it has used.

RDMACM_LIBS = $(shell $(PKG_CONFIG) --libs librdmacm)

$(BUILD)/bin/rdmactl $(BUILD)/bin/rdmad-probe: LDLIBS += $(RDMACM_LIBS)

$(BUILD)/bin/rdmad-probe: $(call objects,rdmad/helpers/probe/*.c) $(BUILD)/libcore.a
	$(link)

$(BUILD)/tests/unit/test-probe: $(call objects,rdmactl/fabric/fold.c)

all: $(BUILD)/bin/rdmad-probe

.PHONY: install-probe uninstall-probe

install: install-probe
install-probe: $(BUILD)/bin/rdmad-probe
	install -D -m 755 -t "$(DESTDIR)$(LIBEXECDIR)" $<

uninstall: uninstall-probe
uninstall-probe:
	rm -f "$(DESTDIR)$(LIBEXECDIR)/rdmad-probe"
