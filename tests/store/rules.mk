# Jobs and stored models in the real binary, on SQLite and on a real PostgreSQL.

TEST_PACKAGES += postgresql
TEST_TARGETS += test-store
SANITIZED_TARGETS += test-store-asan

$(BUILD)/test-store: $(call objects,$(wildcard tests/store/*.c)) $(BUILD)/libtested.a
	$(call link,-lcriterion -lcurl)

# $(call store_suite,SERVER). The tests mostly wait, so more run at once than there are cores.
store_suite = MDPD_BINARY=$(1) tests/store/postgres around $(BUILD)/test-store --jobs 6 \
	--filter '$(or $(FILTER),!(chaos)/*)'

.PHONY: test-store test-store-asan test-store-tsan test-chaos
test-store: $(BUILD)/test-store $(BUILD)/mdpd ## The tests of jobs, stored models and replicas alone
	$(call store_suite,$(BUILD)/mdpd)

test-store-asan test-store-tsan: test-store-%: $(BUILD)/test-store
	@$(MAKE) VARIANT=$* build/$*/mdpd
	$(call store_suite,build/$*/mdpd)

test-chaos: ## 1,000 jobs on three replicas that are killed and paused, while PostgreSQL restarts
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) test-store FILTER='chaos/*'
