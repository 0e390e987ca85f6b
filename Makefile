# Every target sets up what it needs in .venv, from Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
NODE_ARCH := $(if $(filter aarch64,$(shell uname -m)),arm64,x64)
WINDOWS_PYTHON := 3.11.16
QUICK := tests/rules tests/accounting tests/reading/test_keys.py tests/reading/test_corpus.py \
	tests/billing/test_terms.py tests/billing/test_statements.py tests/reports/test_golden.py

.PHONY: demo test quick lowest lint lint-js accept browser pi claude windows packages prices pins bench

demo: .venv/run.stamp
	$(BIN)/pisnap snapshot global --demo --output demo.html
	@echo "Wrote demo.html"

test: .venv/dev.stamp
	$(BIN)/pytest -q -n auto

quick: .venv/dev.stamp
	$(BIN)/pytest -q -n auto -m "not hypothesis" $(QUICK)

lowest: .venv/dev.stamp
	$(BIN)/python -m venv --clear .venv/lowest
	$(BIN)/python -m tools.lowest > .venv/lowest/constraints.txt
	.venv/lowest/bin/pip install --quiet --constraint .venv/lowest/constraints.txt --editable ".[test]"
	.venv/lowest/bin/pytest -q -n auto

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-js: pi
	.tools/pi/node_modules/.bin/biome ci --error-on-warnings src/pisnap/pi_package

accept: .venv/dev.stamp
	PISNAP_ACCEPT=1 $(BIN)/pytest -q tests/reports/test_golden.py tests/interfaces/test_docs.py

browser:
	npm install --prefix .tools --ignore-scripts --no-save --no-package-lock \
		axe-core@4.14.1 vnu-jar@26.10.12

# A prefix of its own, as npm removes from a prefix whatever it was not just asked for.
# Pi needs Node 22, which is newer than Debian's.
pi: .tools/pi/stamp
.tools/pi/stamp: Makefile
	npm install --prefix .tools/pi --ignore-scripts --no-save --no-package-lock --loglevel error \
		@earendil-works/pi-coding-agent@1.10.0 @biomejs/biome@2.6.11 node-linux-$(NODE_ARCH)@22.24.0
	touch $@

claude: .tools/claude/stamp
.tools/claude/stamp: Makefile
	npm install --prefix .tools/claude --ignore-scripts --no-save --no-package-lock --loglevel error \
		@anthropic-ai/claude-code@2.1.358
	touch $@

windows: .venv/dev.stamp .tools/windows/stamp
	sh tools/check_windows.sh $(BIN)/python -m "not hypothesis" $(QUICK) tests/interfaces/test_windows.py

# Python for Windows. pip reads markers as on this system, so it must be told of colorama.
.tools/windows/stamp: pyproject.toml constraints.txt | .venv/dev.stamp
	rm -rf .tools/windows
	micromamba create --quiet --yes --prefix $(CURDIR)/.tools/windows --platform win-64 \
		--override-channels --channel conda-forge python=$(WINDOWS_PYTHON)
	$(BIN)/pip install --quiet --upgrade --no-compile --target .tools/windows/Lib/site-packages \
		--platform win_amd64 --python-version $(WINDOWS_PYTHON) --only-binary :all: \
		--constraint constraints.txt . beautifulsoup4 colorama==0.4.6 genai-prices hypothesis jsonschema pytest
	touch $@

packages: .venv/dev.stamp
	sh tools/check_packages.sh $(BIN)/python

prices: .venv/dev.stamp
	$(BIN)/python -m tools.make_prices

bench: .venv/run.stamp
	$(BIN)/python -m benchmarks.run $(ARGS)

pins: .venv/dev.stamp
	$(BIN)/pip install --quiet --upgrade --upgrade-strategy eager --editable ".[dev]"
	$(BIN)/pip freeze --exclude-editable > constraints.txt

.venv/run.stamp: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/dev.stamp: .venv/run.stamp
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
