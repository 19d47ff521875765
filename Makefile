# `make help` lists the targets. Each folder with its own tools adds its targets in a rules.mk.

VERSION := 0.2.0
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
MAKEFLAGS += --no-print-directory
JOBS ?= $(shell nproc)
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(JOBS)
endif

# ---- Packages. Targets that install call $(INSTALL_PACKAGES) first, then make again to build.

INSTALL_PACKAGES := .ci/install-packages
BUILD_PACKAGES := gcc g++ libc6-dev pkg-config libmicrohttpd-dev libjansson-dev libsimdjson-dev \
	libzip-dev libutf8proc-dev libsqlite3-dev libpq-dev libsuitesparse-dev libjs-chart.js
TEST_PACKAGES := libcriterion-dev libcurl4-openssl-dev curl python3 python3-venv
LINT_PACKAGES := clang-format clang-tidy
LIBRARIES := libmicrohttpd jansson simdjson libzip libutf8proc sqlite3 libpq

# ---- Flags. VARIANT=asan or tsan builds the same targets in a folder of their own.

VARIANT ?=
BUILD := build$(VARIANT:%=/%)
SANITIZE_asan := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZE_tsan := -O1 -fsanitize=thread
CFLAGS ?= -O2 -g
CXXFLAGS ?= $(CFLAGS)
PKG_CONFIG ?= pkg-config
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 $(WERROR)
PREPROCESS := -Iinclude -Isrc -D_GNU_SOURCE -DMDPD_VERSION='"$(VERSION)"' $(CPPFLAGS) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) 2>/dev/null))
# The error bounds count each rounding, and answers must not depend on the processor, so the
# compiler may not fuse a multiply with an add.
CODEGEN := -pthread -fPIC -fno-semantic-interposition -ffp-contract=off -fno-math-errno \
	$(SANITIZE_$(VARIANT))
SOLVER_LIBRARIES := -lamd -lm
LINK_LIBRARIES = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) $(SOLVER_LIBRARIES)

# ---- The library (no HTTP or JSON) and the program.

objects = $(patsubst %,$(BUILD)/obj/%.o,$(1))
SOURCES := $(sort $(shell find src -name '*.c' -o -name '*.cpp'))
LIBRARY_SOURCES := $(filter src/base/% src/model/% src/solver/% src/solve/% src/analysis/%,$(SOURCES))
SHARED_OBJECTS := $(call objects,$(filter-out src/main.c,$(SOURCES)))

$(BUILD)/obj/%.c.o: %.c
	@mkdir -p $(@D)
	@echo "CC $@"
	@$(CC) -std=gnu17 $(PREPROCESS) $(WARNINGS) $(CFLAGS) $(CODEGEN) -MMD -MP -c $< -o $@

$(BUILD)/obj/%.cpp.o: %.cpp
	@mkdir -p $(@D)
	@echo "CXX $@"
	@$(CXX) -std=c++17 $(PREPROCESS) $(WARNINGS) $(CXXFLAGS) $(CODEGEN) -MMD -MP -c $< -o $@

# These hold the version.
$(call objects,$(shell grep -rls --include='*.c' MDPD_VERSION src tests/http)): Makefile

# $(call link,EXTRA LIBRARIES)
link = @echo "LINK $@"; $(CXX) $(CODEGEN) $(LDFLAGS) $(filter %.o %.a,$^) $(1) $(LINK_LIBRARIES) -o $@

$(BUILD)/mdpd: $(call objects,src/main.c) $(SHARED_OBJECTS)
	$(call link)

# One object in which only the public names are global, so that no other can clash with a user's.
$(BUILD)/obj/libmdpd.o: $(call objects,$(LIBRARY_SOURCES))
	@$(CC) -r -nostdlib -Wl,--force-group-allocation $^ -o $@
	@$$($(CC) -print-prog-name=objcopy) --wildcard --keep-global-symbol='mdpd_*' $@

$(BUILD)/libmdpd.a: $(BUILD)/obj/libmdpd.o
	@rm -f $@
	@$(AR) rcs $@ $^

.PHONY: all run clean help
all: $(BUILD)/mdpd $(BUILD)/libmdpd.a ## Build build/mdpd and the solver library; installs nothing

run: ## Install what is missing, build, and serve on localhost:8080 (ARGS adds flags)
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) curl
	@$(MAKE) $(BUILD)/mdpd
	exec $(BUILD)/mdpd serve $(ARGS)

clean: ## Remove everything that was built
	rm -rf build

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

# ---- Python tools: FOLDER/requirements.txt is installed into build/venv/FOLDER.

build/venv/%/installed: %/requirements.txt
	@$(INSTALL_PACKAGES) python3 python3-venv
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --upgrade -r $<
	@touch $@

# ---- Lint. A rules.mk adds its own checks to LINT_TARGETS.

C_FILES := $(sort $(shell find include src tests -name node_modules -prune -o \
	\( -name '*.[ch]' -o -name '*.cpp' \) -print))
LINT_TARGETS := lint-format lint-tidy lint-types lint-python

include $(wildcard src/*/rules.mk tests/rules.mk tests/*/rules.mk docker/rules.mk)

.PHONY: lint format $(LINT_TARGETS)
lint: ## Check the format, run the linters and the type checkers
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(TEST_PACKAGES) $(LINT_PACKAGES)
	@$(MAKE) $(LINT_TARGETS)

lint-format:
	@clang-format --dry-run -Werror $(C_FILES)

lint-tidy: $(patsubst %,build/tidy/%.ok,$(filter %.c %.cpp,$(C_FILES)))
build/tidy/%.ok: % $(filter %.h,$(C_FILES)) .clang-tidy
	@mkdir -p $(@D)
	@echo "TIDY $<"
	@clang-tidy --quiet $< -- $(if $(filter %.cpp,$<),-std=c++17,-std=gnu17) $(PREPROCESS) -Itests \
		>$@ 2>&1 || { cat $@; exit 1; }

lint-types:
	@$(MAKE) VARIANT=strict WERROR=-Werror all

lint-python: build/venv/.ci/installed
	build/venv/.ci/bin/ruff format --check --quiet .
	build/venv/.ci/bin/ruff check --quiet .

format: build/venv/.ci/installed ## Format the C and Python files in place
	@$(INSTALL_PACKAGES) $(LINT_PACKAGES)
	@clang-format -i $(C_FILES)
	build/venv/.ci/bin/ruff format --quiet .

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
