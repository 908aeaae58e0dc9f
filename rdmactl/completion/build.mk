# Completion for bash and zsh. Both ask `rdmactl --complete`.

BASH_COMPLETION_DIR ?= $(DATADIR)/bash-completion/completions
# Debian's zsh looks in these two places.
ZSH_COMPLETION_DIR ?= $(DATADIR)/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)

.PHONY: install-completion uninstall-completion lint-completion

install: install-completion
install-completion:
	install -D -m 644 rdmactl/completion/rdmactl.bash "$(DESTDIR)$(BASH_COMPLETION_DIR)/rdmactl"
	install -D -m 644 rdmactl/completion/rdmactl.zsh "$(DESTDIR)$(ZSH_COMPLETION_DIR)/_rdmactl"

uninstall: uninstall-completion
uninstall-completion:
	rm -f "$(DESTDIR)$(BASH_COMPLETION_DIR)/rdmactl" "$(DESTDIR)$(ZSH_COMPLETION_DIR)/_rdmactl"

lint-scripts: lint-completion
lint-completion:
	@shellcheck rdmactl/completion/rdmactl.bash
	@zsh -n rdmactl/completion/rdmactl.zsh
