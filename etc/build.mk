# The default configuration. One that is there is never overwritten, and an edited one is never removed.

INSTALLED_CONFIGURATION = "$(DESTDIR)/etc/rdmad/rdmad.conf"

.PHONY: install-configuration uninstall-configuration

install: install-configuration
install-configuration:
	[ -e $(INSTALLED_CONFIGURATION) ] || [ -L $(INSTALLED_CONFIGURATION) ] || \
		install -D -m 644 etc/rdmad.conf $(INSTALLED_CONFIGURATION)

uninstall: uninstall-configuration
uninstall-configuration:
	[ -L $(INSTALLED_CONFIGURATION) ] || ! cmp -s etc/rdmad.conf $(INSTALLED_CONFIGURATION) || \
		rm $(INSTALLED_CONFIGURATION)
