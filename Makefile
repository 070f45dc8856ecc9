PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo quick test lint check-gpus check-windows driver

demo: driver
	$(BIN)/poolclient demo

# Many quick tests wait on sockets, so three workers are faster than two, even on two cores.
quick: .venv/dev-installed
	$(BIN)/pytest --quick --quiet --numprocesses=3 --dist=worksteal

test: driver .venv/dev-installed
	$(BIN)/pytest --numprocesses=2 --dist=worksteal

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32
	$(BIN)/lint-imports

check-gpus: .venv/dev-installed
	@$(BIN)/python -m checks.gpus

check-windows: .venv/dev-installed
	@$(BIN)/python -m checks.windows

# With no OpenCL device, Intel's CPU runtime goes into .venv. The README gives its size and licence.
driver: .venv/installed
	@$(BIN)/poolclient devices >/dev/null 2>&1 || { \
	    echo "No OpenCL device found: installing the cpu extra (280 MB, under Intel's licence)"; \
	    $(BIN)/pip install -e '.[cpu]'; }

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -e .
	touch $@

.venv/dev-installed: .venv/installed
	$(BIN)/pip install -e '.[dev]'
	touch $@
