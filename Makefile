# Each target first installs what it lacks, and says so. CMake does the building.
PYTHON ?= /usr/bin/python3
FUZZ_SECONDS ?= 60
JOBS ?= $(shell nproc)
BINARY := build/nodesteward
IMAGE := build/nodesteward-image.tar
# The last release, which `make test-upgrade` builds from the history.
RELEASED ?= 42829e4
# The kernel tests boot Debian's x86-64 kernel. Elsewhere `make test` skips them.
VM := $(shell grep -qsx ID=debian /etc/os-release && [ $$(uname -m) = x86_64 ] && echo vm)

.PHONY: build unit sanitize sanitize-build sanitize-run soak test test-kernel test-upgrade lint format demo image install package \
  release bench clean help
.NOTPARALLEL:

# $(call compile,FOLDER,TARGET,CMAKE OPTIONS)
compile = cmake -S . -B $(1) -G Ninja --log-level=WARNING $(3) >/dev/null && cmake --build $(1) --target $(2) -j $(JOBS)
# $(call compile_sanitized,FOLDER,SANITIZER,MORE TARGETS)
compile_sanitized = $(call compile,$(1),nodesteward unit_tests $(3),-DCMAKE_CXX_COMPILER=clang++-19 \
  -DNODESTEWARD_TESTS=ON -DNODESTEWARD_SANITIZE=$(2))
export UBSAN_OPTIONS ?= print_stacktrace=1
export TSAN_OPTIONS ?= halt_on_error=1

build: ## Build build/nodesteward
	@scripts/setup build
	@$(call compile,build,nodesteward)

demo: image ## Show each job on a local cluster; KEEP=1 leaves it up
	@scripts/setup cluster
	@scripts/demo

test: unit image ## Run every test, on a real local cluster too; TESTS= picks pytest's
	@scripts/setup cluster test $(VM)
	$(PYTHON) -m pytest $(TESTS)

test-kernel: build ## Test reclaim on a cgroup v2 kernel with SMT and NUMA, under QEMU
	@scripts/setup cluster test vm
	$(PYTHON) -m pytest tests/kernel

test-upgrade: build ## Upgrade a busy local cluster from the last release; RELEASED= names another commit
	@scripts/setup cluster test
	@[ -d build/$(RELEASED) ] || { git archive --prefix=$(RELEASED)/ -o build/released.tar $(RELEASED) && tar -xf build/released.tar -C build; }
	@$(MAKE) -C build/$(RELEASED) build
	PREVIOUS_RELEASE=$(CURDIR)/build/$(RELEASED) $(PYTHON) -m pytest tests/e2e/test_upgrade.py

unit: ## Run the unit tests, without root or a cluster
	@scripts/setup build unit
	@$(call compile,build,unit_tests,-DNODESTEWARD_TESTS=ON)
	build/tests/unit/unit_tests --gtest_brief=1

sanitize: sanitize-build sanitize-run ## Run the unit tests, the fuzzer and tests/faults under ASan and UBSan

sanitize-build:
	@scripts/setup build unit sanitize
	@$(call compile_sanitized,build/sanitize,address,fuzzer)

# The properties get a twentieth of their cases. TESTS= picks pytest's.
sanitize-run:
	@scripts/setup cluster test
	RC_PARAMS="seed=1 max_success=50" build/sanitize/tests/unit/unit_tests --gtest_brief=1
	scripts/fuzz
	NODESTEWARD_BINARY=build/sanitize/nodesteward $(PYTHON) -m pytest $(or $(TESTS),tests/faults)

soak: image sanitize-build ## Run all that is too long for every change, under TSan too; takes hours
	@scripts/setup cluster test
	@$(call compile,build,nodesteward-dynamic)
	@$(call compile_sanitized,build/tsan,thread)
	build/sanitize/tests/unit/unit_tests --gtest_brief=1
	build/tsan/tests/unit/unit_tests --gtest_brief=1
	NODESTEWARD_BINARY=build/sanitize/nodesteward $(PYTHON) -m pytest -m '' tests/faults
	NODESTEWARD_BINARY=build/tsan/nodesteward $(PYTHON) -m pytest -m '' tests/faults
	scripts/fuzz --seconds $(FUZZ_SECONDS)
	$(PYTHON) -m pytest -m soak

lint: ## Check formatting, and run the linters and type checkers
	@scripts/setup build unit lint
	@$(call compile,build,nodesteward,-DNODESTEWARD_TESTS=ON)
	@scripts/lint

format: ## Format the C++ and Python code
	@scripts/setup lint
	@scripts/lint --format

image: build ## Pack build/nodesteward-image.tar, without Docker
	@scripts/image $(BINARY) $(IMAGE)

install: build ## Install the binary, completion and the systemd unit; takes PREFIX and DESTDIR
	@scripts/install $(BINARY)

package: build ## Pack a .deb and a tarball into build/packages
	@scripts/package $(BINARY) build/packages

release: build ## Pack all that we ship, for amd64 and arm64, into build/release
	@scripts/setup release
	@$(call compile,build/arm64,nodesteward,--toolchain cmake/arm64.cmake)
	@scripts/release $(BINARY) build/arm64/nodesteward build/release

bench: build ## Run the benchmarks; PEER= is the path of generic-device-plugin's binary
	@scripts/setup cluster test bench
	@$(if $(PEER),$(PYTHON) bench/devices.py $(PEER),echo "The devices benchmark is left out: it needs PEER=.")
	@$(PYTHON) bench/agent.py $(PEER)
	@$(PYTHON) bench/scale.py $(if $(DESCHEDULER),--descheduler $(DESCHEDULER))
	@$(PYTHON) bench/offline.py
	@$(PYTHON) bench/claims.py
	@$(PYTHON) bench/colocation.py
	@$(PYTHON) bench/colocation.py --unthrottled

clean: ## Remove build/
	rm -rf build

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 13
