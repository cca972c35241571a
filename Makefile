PYTHON ?= python3
BIN := .venv/bin
UV := .uv/bin/uv
INSTALL := $(UV) pip install --python .venv --upgrade --compile-bytecode --editable

.PHONY: run test lint bench browser

run: .venv/installed
	$(BIN)/memedesk serve --demo

test: .venv/installed-dev browser
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

lint: node_modules/installed .venv/installed-dev .typecheck/memedesk
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/pyright --pythonpath $(BIN)/python
	npm run --silent lint

bench: .venv/installed-dev browser
	$(BIN)/python benchmarks/$(NAME).py

# The system's Chromium where there is one or where Debian's can be installed, else Playwright's own.
browser: .venv/installed-dev
	@if command -v chromium >/dev/null; then :; \
	elif [ "$$(id -u)" = 0 ] && grep -qx ID=debian /etc/os-release; then \
		apt-get update -q && apt-get install -qy chromium; \
	else $(BIN)/playwright install chromium; fi

# pyright cannot follow the editable install's mapping from these directories to `memedesk`.
.typecheck/memedesk:
	mkdir -p $@
	for package in assets core explain jobs store training ui; do ln -s ../../$$package $@/; done

# Biome and tsc. Only `make lint` needs Node.js.
node_modules/installed: package.json
	npm install --no-audit --no-fund
	touch $@

# Inside the checkout, pyenv's python3 fails unless the version in .python-version is installed.
$(UV):
	cd / && $(PYTHON) -m venv --clear "$(CURDIR)/.uv"
	.uv/bin/python -m pip install --quiet uv

# uv finds the interpreter that .python-version names, or downloads it.
.venv/created: .python-version | $(UV)
	$(UV) venv --clear .venv
	touch $@

.venv/installed: pyproject.toml .venv/created | $(UV)
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml .venv/created | $(UV)
	$(INSTALL) '.[dev]'
	touch $@ .venv/installed
