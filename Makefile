# `make qualify` and `make test` start from a fresh Debian or Ubuntu machine with Python 3.11 or
# later. CONTRIBUTING.md says what each target does.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
C_FILES := $(shell find bench/probe bench/simulator benchmarks engine examples scenarios tests \
  -name '*.[ch]' -not -path '*/build/*')
# The tests start the bench hundreds of times, and without bytecode each start compiles it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: qualify test pytest check lint format host-packages venv-package

qualify: host-packages $(VENV)/.installed-export
	$(BIN)/pytest bench --target qemu-a7 --target sim-h3

# With -j2, the Debian packages are installed beside Python's, and the linters run beside the tests.
test: lint pytest

# Many tests wait for a guest or a deadline, so there are more workers than cores.
pytest: PACKAGES += $(TEST_PACKAGES)
pytest: host-packages $(VENV)/.installed-dev
	MAKEFLAGS= $(BIN)/pytest tests -n 3 --dist worksteal --durations 10

# These spend even more of their time waiting.
check: lint
	$(BIN)/pytest tests -m 'not needs and not slow' -n 4 --dist worksteal -q

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	@$(BIN)/clang-format --dry-run --Werror $(C_FILES)
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

format: $(VENV)/.installed-dev
	$(BIN)/ruff check --select I --fix
	$(BIN)/ruff format
	@$(BIN)/clang-format -i $(C_FILES)

PACKAGES := qemu-system-arm mmdebstrap debian-archive-keyring e2fsprogs ca-certificates
TEST_PACKAGES := $(shell find tests -name packages.txt -exec cat {} +)
APT := $(if $(filter 0,$(shell id -u)),,sudo) env DEBIAN_FRONTEND=noninteractive \
  apt-get -qq -o DPkg::Lock::Timeout=300
status = $(shell dpkg-query -Wf '$${db:Status-Status}' $(1) 2>/dev/null)
missing = $(strip $(foreach name,$(1),$(if $(filter installed,$(call status,$(name))),,$(name))))
install = $(if $(1),$(APT) update; $(APT) install -y --no-install-recommends $(1),@:)

# Two apt commands cannot run at once.
host-packages: | venv-package
	$(call install,$(call missing,$(PACKAGES)))

# Debian's own Python cannot make an environment without it.
venv-package:
	$(call install,$(shell $(PYTHON) -c 'import ensurepip' 2>/dev/null || echo python3-venv))

$(VENV)/.installed-%: pyproject.toml | venv-package
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
