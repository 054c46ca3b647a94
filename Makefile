PREFIX ?= /usr/local
CARGO ?= cargo
TARGET_DIR := $(abspath $(or $(CARGO_TARGET_DIR),target))
DIST_DIR ?= $(TARGET_DIR)/dist

STACKS := $(basename $(notdir $(wildcard tests/stacks/*.conf)))
QUICK_STACK ?= hip6.4

# What runs inside the stacks may need no glibc newer than the oldest stack's.
NEWEST_GLIBC := $(shell { getconf GNU_LIBC_VERSION; echo glibc 2.36; } | sort -V | tail -n 1)
ifneq ($(NEWEST_GLIBC),glibc 2.36)
SYSROOT_STACK := hip5.2-core
demo test test-quick bench: export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER := $(CURDIR)/tests/stacks/old-glibc-cc
endif

# With an AMD GPU the tests use the machine's own ROCm, unless they are given stacks.
comma := ,
TEST_STACKS = $(filter-out system,$(subst $(comma), ,$(or $(OMPHIP_TEST_STACKS),$(if $(wildcard /dev/kfd),system,$(STACKS)))))

sources = $(shell git ls-files --cached --others --exclude-standard $(1))
SHELL_SOURCES = $(sort $(call sources,'*.sh') $(shell git grep -lIE --untracked '^.!.*[/ ](ba)?sh$$'))
PYTHON_SOURCES = $(call sources,'*.py')

.PHONY: build demo test test-quick test-sanitized stacks lint bench install dist help

build: ## Build the library and the command; needs no ROCm
	$(CARGO) build --release --locked

demo: ## Run one OpenMP program without and with omphip, side by side
	tests/stacks/install hip7.2-core $(SYSROOT_STACK)
	$(CARGO) build --release --locked
	$(CARGO) build --release --locked -p sim-driver
	@examples/demo/run hip7.2-core "$(TARGET_DIR)"

stacks: ## Install the ROCm stacks that the tests use
	$(if $(TEST_STACKS)$(SYSROOT_STACK),tests/stacks/install $(TEST_STACKS) $(SYSROOT_STACK))

test: stacks test-sanitized ## Run every test
	$(CARGO) build --release --locked
	$(CARGO) test --locked --workspace --exclude omphip-tests
	$(CARGO) test --locked -p omphip-tests --lib --test suite

test-quick: export OMPHIP_TEST_STACKS = $(QUICK_STACK)
test-quick: stacks ## Run the test programs on one stack (QUICK_STACK=hip6.4)
	$(CARGO) test --locked -p omphip-tests --test suite

# Stable Rust has the sanitizer, and RUSTC_BOOTSTRAP unlocks its flag. Naming the target keeps the flag
# from build scripts. Red zones around statics would change the symbol sizes that a test reads. The
# index never frees its tables, since it is read without a lock, so leaks are not reported.
test-sanitized: ## Run the library's unit and property tests under AddressSanitizer
	RUSTC_BOOTSTRAP=1 RUSTFLAGS="-Zsanitizer=address -Cllvm-args=-asan-globals=0" ASAN_OPTIONS=detect_leaks=0 \
		$(CARGO) test --locked -p omp-interop --lib --test properties \
		--target x86_64-unknown-linux-gnu --target-dir "$(TARGET_DIR)/sanitized"

# DOCS_RS lets hip-sys build without ROCm.
lint: $(TARGET_DIR)/tools/lint/installed ## Check formatting and run the linters
	@echo rustfmt --check
	@rustfmt --edition 2024 --check $(call sources,'*.rs')
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	DOCS_RS=1 $(CARGO) clippy --locked --manifest-path tests/clients/hip-sys/Cargo.toml --target-dir "$(TARGET_DIR)/clients" -- -D warnings
	shellcheck --external-sources $(SHELL_SOURCES)
	$(<D)/bin/ruff check --quiet .
	$(<D)/bin/ruff format --quiet --check .
	$(if $(PYTHON_SOURCES),$(<D)/bin/mypy $(PYTHON_SOURCES))

bench: stacks ## Measure what omphip costs
	$(CARGO) run --release --locked -p omphip-tests --bin bench

# Under sudo, cargo is seldom on PATH: then install what `make` has built.
install: $(if $(and $(wildcard $(TARGET_DIR)/release/omphip),$(shell command -v $(CARGO) >/dev/null || echo missing)),,build) ## Install under PREFIX (/usr/local); honours DESTDIR
	packaging/install "$(TARGET_DIR)/release" "$(DESTDIR)$(PREFIX)"

dist: $(TARGET_DIR)/tools/old-glibc/installed ## Make a tarball in target/dist that needs only glibc 2.28
	CARGO="$(CARGO)" packaging/dist "$(<D)" "$(abspath $(DIST_DIR))"

$(TARGET_DIR)/tools/old-glibc/installed: packaging/sysroot.py $(TARGET_DIR)/tools/dist/installed
	"$(TARGET_DIR)/tools/dist/bin/python" $< "$(@D)"
	touch "$@"

vpath requirements-%.txt packaging tests/programs/site

$(TARGET_DIR)/tools/%/installed: requirements-%.txt
	python3 -m venv --clear "$(@D)"
	"$(@D)/bin/pip" install --quiet --no-compile --requirement $<
	touch "$@"

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' Makefile | expand -t 16
