# Criterion suites. Each tests/NAME/*.c folder in SUITES is one program, linked with tests/support.
# A rules.mk in a folder below adds its checks to TEST_TARGETS or SANITIZED_TARGETS, and its needs to
# TEST_PACKAGES.

SUITES := unit http
TEST_TARGETS += test-plain
SANITIZED_TARGETS += test-asan test-tsan
SUPPORT_OBJECTS := $(call objects,$(wildcard tests/support/*.c))

# Without these, Criterion reports success after a leak or undefined behaviour.
export ASAN_OPTIONS := abort_on_error=1:allocator_may_return_null=1
export UBSAN_OPTIONS := abort_on_error=1:print_stacktrace=1
export TSAN_OPTIONS := halt_on_error=1

$(BUILD)/obj/tests/%: PREPROCESS += -Itests

# An archive, so that a suite links only the parts that it calls.
$(BUILD)/libtested.a: $(SHARED_OBJECTS) $(SUPPORT_OBJECTS)
	@rm -f $@
	@$(AR) rcs $@ $^

# So that lying_search_test.c can stand between the iteration and its search.
LINK_unit := -Wl,--wrap=newton_step

.SECONDEXPANSION:
$(SUITES:%=$(BUILD)/test-%): $(BUILD)/test-%: $$(call objects,$$(wildcard tests/$$*/*.c)) \
		$(BUILD)/libtested.a
	$(call link,-lcriterion -lcurl $(LINK_$*))

.PHONY: test test-sanitized test-plain test-asan test-tsan test-unit test-http
test: EACH = $(TEST_TARGETS)
test-sanitized: EACH = $(SANITIZED_TARGETS)
test: ## Install what is missing and run the tests
test-sanitized: ## The same for those under the sanitizers, with each allocation failed in turn
test test-sanitized:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@set -e; for target in $(EACH); do echo "== $$target"; $(MAKE) $$target; done

test-unit: $(BUILD)/test-unit ## The unit tests alone (FILTER='suite/*' picks some)
	$< $(FILTER:%=--filter '%')

test-http: $(BUILD)/test-http $(BUILD)/mdpd ## The tests of the real binary alone
	MDPD_BINARY=$(BUILD)/mdpd $< --jobs 4 $(FILTER:%=--filter '%')

test-plain: test-unit test-http

test-asan:
	@$(MAKE) VARIANT=asan test-plain

# ThreadSanitizer aborts Criterion's runner, so only the server is built with it.
test-tsan: $(BUILD)/test-http ## Concurrent clients against a server under ThreadSanitizer
	@$(MAKE) VARIANT=tsan build/tsan/mdpd
	MDPD_BINARY=build/tsan/mdpd $< --filter '$(or $(FILTER),concurrent*)'
