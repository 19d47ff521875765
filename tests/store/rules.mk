# Jobs and stored models in the real binary, on SQLite and on a real PostgreSQL.

TEST_PACKAGES += postgresql
TEST_TARGETS += test-store test-store-asan

$(BUILD)/test-store: $(call objects,$(wildcard tests/store/*.c)) $(BUILD)/libtested.a
	$(call link,-lcriterion -lcurl)

# The tests mostly wait, so more run at once than there are cores.
STORE_SUITE = MDPD_BINARY=$(BUILD)/mdpd tests/store/postgres around $(STORE_RUNNER) --jobs 6
STORE_RUNNER ?= $(BUILD)/test-store

.PHONY: test-store test-store-asan test-store-tsan test-chaos
test-store: $(STORE_RUNNER) $(BUILD)/mdpd ## The tests of jobs, stored models and replicas alone
	$(STORE_SUITE) --filter '$(or $(FILTER),!(chaos)/*)'

test-store-asan:
	@$(MAKE) VARIANT=asan test-store

# Criterion cannot run under ThreadSanitizer, so only the server does.
test-store-tsan: build/test-store ## The same against a server built with ThreadSanitizer
	@$(MAKE) VARIANT=tsan STORE_RUNNER=$< test-store

test-chaos: ## 1,000 jobs on three replicas that are killed and paused, while PostgreSQL restarts
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) test-store FILTER='chaos/*'
