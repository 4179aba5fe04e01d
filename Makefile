PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
UV := .tools/bin/uv
CORES ?= $(shell nproc 2>/dev/null || echo 2)
PYTEST := $(BIN)/pytest -n $(CORES) --maxprocesses 6 --dist loadfile --no-loadscope-reorder -m 'not long'
# Real servers, browsers, kills and installs. The longest files come first, so that the cores finish together.
SLOW := tests/faults tests/browser tests/end_to_end tests/packaging tests/api/test_schema.py tests/access \
	tests/api/test_hidden.py tests/operations tests/upgrade
# What depends most on the database, the broker or the storage. The faults, backups and scale-out start their own.
SCALED := tests/end_to_end/test_crowd.py tests/web/test_every_page.py tests/challenges/test_class.py \
	$(patsubst %,tests/flow/test_%.py,adoption jobs lending losses prepared recovery upkeep) \
	$(patsubst %,tests/board/test_%.py,leaderboard long_download search) \
	$(patsubst %,tests/api/test_%.py,health idempotency metrics rates) \
	tests/apps/activity tests/apps/trees tests/files tests/database tests/operations/test_fsck.py tests/operations/test_prune.py

.PHONY: setup demo test test-slow test-scaled test-long test-browser test-machines lint bench lock

setup: .venv/.installed

$(UV):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Shoal needs Python 3.11 or later: make PYTHON=/path/to/python3.11")'
	@if command -v uv >/dev/null; then mkdir -p .tools/bin && ln -sf "$$(command -v uv)" $(UV); \
	elif $(PYTHON) -c 'import ensurepip' 2>/dev/null; then $(PYTHON) -m venv .tools && .tools/bin/pip install --quiet 'uv>=0.8'; \
	elif $(PYTHON) -c 'import pip' 2>/dev/null; then $(PYTHON) -m pip install --quiet --target .tools 'uv>=0.8'; \
	else echo "This Python has neither venv nor pip. On Debian or Ubuntu: apt install python3-venv" >&2; exit 1; fi

# Bytecode is compiled now because a sandbox sees the environment read-only, and imports without it take thrice as long.
.venv/.installed: requirements.lock pyproject.toml | $(UV)
	umask 022 && $(UV) venv --quiet --allow-existing --python "$$($(PYTHON) -c 'import sys; print(sys.executable)')" .venv
	umask 022 && $(UV) pip sync --quiet --python $(BIN)/python --compile-bytecode --require-hashes requirements.lock
	umask 022 && $(UV) pip install --quiet --python $(BIN)/python --no-deps --editable .
	$(BIN)/python -m compileall -q shoal verifiers
	@touch $@

demo: setup
	SHOAL_HOME="$${SHOAL_HOME:-.demo}" exec $(BIN)/shoal demo --port $(PORT) $(if $(BENCHMARK),--benchmark "$(BENCHMARK)")

test: setup
	$(PYTEST) $(addprefix --ignore=,$(SLOW) tests/database tests/real_machines)

# These often wait for a lease, a server or a browser, so one more process keeps the cores busy.
test-slow: setup
	$(PYTEST) -n $$(($(CORES) + 1)) $(SLOW)

test-scaled: setup
	$(BIN)/python -m tests.scaled $(PYTEST) $(SCALED)

test-long: setup
	$(PYTEST) -m long
	$(BIN)/python -m tests.scaled $(PYTEST) -m '' tests/flow tests/web tests/api tests/board tests/challenges $(addprefix --deselect=,$(SCALED))

# make test-browser TEST_BROWSER=firefox STACK=scaled
test-browser: setup
	$(if $(filter scaled,$(STACK)),$(BIN)/python -m tests.scaled) $(PYTEST) -m '' tests/browser

# Too slow for CI. docs/develop/README.md says what these need.
test-machines: setup
	$(BIN)/pytest -o faulthandler_timeout=1200 tests/real_machines

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	SHOAL_HOME=.cache/home $(BIN)/mypy
	$(BIN)/lint-imports
	SHOAL_HOME=.cache/home $(BIN)/python manage.py makemigrations --check --dry-run

bench: setup
	$(BIN)/python -m tests.bench $(ONLY)

lock: | $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-annotate \
		--custom-compile-command "make lock" --group dev --output-file requirements.lock pyproject.toml
