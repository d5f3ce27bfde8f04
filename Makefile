# Both `make qualify` and `make test` start from a fresh Debian or Ubuntu machine with Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The tests start the bench hundreds of times, and without bytecode each start compiles it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: qualify test lint host-packages

qualify: host-packages $(VENV)/.installed-export
	$(BIN)/pytest bench --target qemu-a7

test: PACKAGES += $(TEST_PACKAGES)
test: host-packages lint
	$(BIN)/pytest tests -n 2 --dist worksteal --durations 10

C_FILES := $(shell find bench/probe benchmarks engine scenarios tests -name '*.[ch]' -not -path '*/build/*')

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

PACKAGES := qemu-system-arm mmdebstrap debian-archive-keyring gpg e2fsprogs ca-certificates
TEST_PACKAGES := $(shell cat tests/*/packages.txt 2>/dev/null)
ifneq ($(shell $(PYTHON) -c 'import ensurepip' 2>/dev/null && echo yes),yes)
PACKAGES += python3-venv
endif
APT := $(if $(filter 0,$(shell id -u)),,sudo) env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300
MISSING = $(foreach package,$(PACKAGES),\
  $(if $(filter installed,$(shell dpkg-query -Wf '$${db:Status-Status}' $(package) 2>/dev/null)),,$(package)))

host-packages:
	$(if $(strip $(MISSING)),$(APT) update; $(APT) install -y --no-install-recommends $(strip $(MISSING)),@:)

$(VENV)/.installed-%: pyproject.toml | host-packages
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
