PYTHON ?= python3
BIN := .venv/bin

# Passed on unexpanded, so that a URL's `&`, `?` and `$` stay as they are.
unexport SEEDS
export EDUSIFT_MAKE_SEEDS := $(value SEEDS)

.PHONY: run test check servers

## Crawl the bundled sample web, or SEEDS="https://... https://...".
run: .venv/base
	@$(BIN)/python -m compileall -q shared workers producers
	@set -f; if [ -n "$$EDUSIFT_MAKE_SEEDS" ]; \
	then exec $(BIN)/edusift crawl -- $$EDUSIFT_MAKE_SEEDS; else exec $(BIN)/edusift demo; fi

test: check servers
	$(BIN)/python -m compileall -q shared workers producers
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

check: .venv/test
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/lint-imports

servers:
	@sh tests/install_servers.sh

.venv/base: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/test: .venv/base
	$(BIN)/python -m pip install --quiet --editable ".[test]"
	@touch $@
