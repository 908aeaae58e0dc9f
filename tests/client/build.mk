$(eval $(call client_programs,tests/client))

unit-tests: $(BUILD)/tests/client/table-shell
