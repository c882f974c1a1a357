PYTHON ?= python3
BIN := .venv/bin
# Many tests wait for a simulated device, so three workers suit even two cores.
PYTEST := $(BIN)/pytest --numprocesses 3 --dist loadfile
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

# Qt needs these even with no display.
SCREEN_PACKAGES := python3-venv libegl1 libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 \
	libxkbcommon0 libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 \
	libwayland-cursor0 libwayland-egl1 \
	fonts-dejavu-core fonts-inter fonts-noto-cjk fonts-noto-color-emoji
TEST_PACKAGES := mariadb-server mariadb-backup chromium strace

# Asks for root only when something is missing, and leaves other systems to their owner.
apt_install = @if command -v apt-get >/dev/null && \
		apt-get --simulate --no-upgrade --no-install-recommends install $(1) 2>&1 | grep -qE '^(Inst|E:) '; then \
	$(SUDO) apt-get update -qq && \
	$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $(1); \
	fi

.PHONY: demo test test-training test-oldest-qt soak screen-packages test-packages

demo: .venv/.demo
	$(BIN)/kiosk demo $(ARGS)

test: .venv/.test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy --exclude kiosk/training/ --follow-imports silent
	$(PYTEST) $(ARGS)

test-training: .venv/.train
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(PYTEST) -m 'training and not soak' $(ARGS)

# Raspberry Pi OS Bookworm can install no newer PySide6 than this. `test` covers the other layouts.
test-oldest-qt: .venv/.test
	$(BIN)/pip install --quiet --upgrade --target .venv/oldest-qt PySide6-Essentials==6.8.0.2
	PYTHONPATH=$(CURDIR)/.venv/oldest-qt $(PYTEST) tests/ui \
		-k 'not (long_names or [de] or [es] or [fr] or [pt])' $(ARGS)

soak: .venv/.train
	$(BIN)/pytest -m soak --timeout 3600 $(ARGS)

screen-packages:
	$(call apt_install,$(SCREEN_PACKAGES))

test-packages:
	$(call apt_install,$(TEST_PACKAGES))

# On a Pi the GPIO and SPI modules come from the system, so the environment must see them.
$(BIN)/pip: | screen-packages
	$(PYTHON) -m venv $(if $(wildcard /etc/rpi-issue),--system-site-packages) .venv

.venv/.demo: pyproject.toml | $(BIN)/pip screen-packages
	$(BIN)/pip install --quiet --editable '.[office]'
	touch $@

.venv/.test: pyproject.toml | $(BIN)/pip screen-packages test-packages
	$(BIN)/pip install --quiet --editable '.[office,dev]'
	touch $@

.venv/.train: .venv/.test
	$(BIN)/pip install --quiet --editable '.[train]'
	touch $@
