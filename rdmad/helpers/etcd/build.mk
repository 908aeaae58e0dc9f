# rdmad-etcd, the only program that links libcurl, and its user. The unit is installed with the others.

SYSUSERSDIR ?= $(PREFIX)/lib/sysusers.d

.PHONY: install-etcd uninstall-etcd

all: $(BUILD)/bin/rdmad-etcd

$(BUILD)/rdmad/helpers/etcd/http.o $(BUILD)/rdmad/helpers/etcd/main.o: OUR_CPPFLAGS += $(shell $(PKG_CONFIG) --cflags libcurl)
$(BUILD)/bin/rdmad-etcd: LDLIBS += $(shell $(PKG_CONFIG) --libs libcurl)
$(BUILD)/bin/rdmad-etcd: $(call objects,rdmad/helpers/etcd/*.c) $(BUILD)/libcore.a
	$(link)

install: install-etcd
install-etcd: $(BUILD)/bin/rdmad-etcd
	install -D -m 755 -t "$(DESTDIR)$(LIBEXECDIR)" $<
	install -D -m 644 units/rdmad-etcd.sysusers "$(DESTDIR)$(SYSUSERSDIR)/rdmad-etcd.conf"
	[ -n "$(DESTDIR)" ] || [ "$$(id -u)" -ne 0 ] || ! command -v systemd-sysusers >/dev/null || \
		systemd-sysusers "$(SYSUSERSDIR)/rdmad-etcd.conf"

# The user stays, as files may belong to it.
uninstall: uninstall-etcd
uninstall-etcd:
	rm -f "$(DESTDIR)$(LIBEXECDIR)/rdmad-etcd" "$(DESTDIR)$(SYSUSERSDIR)/rdmad-etcd.conf"
