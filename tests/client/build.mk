$(eval $(call client_programs,tests/client))

unit-tests: $(BUILD)/tests/client/table-shell
lab-programs: $(BUILD)/tests/client/keep-asking
