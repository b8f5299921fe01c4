# Every target sets up what it needs. uv comes from PATH, or is put into .tools/.
UV := $(shell command -v uv 2>/dev/null || echo .tools/bin/uv)
RUN := "$(UV)" run --no-sync
PRODUCT := .venv/product-installed
INSTALLED := .venv/installed
# Or every process would compile all its sources at each start.
export UV_COMPILE_BYTECODE := 1
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test soak lint bench kafka kafka-stop constraints

demo: $(PRODUCT)
	$(RUN) wearflow demo $(ARGS)

test: $(INSTALLED)
	$(RUN) pytest -n 2 --dist worksteal $(ARGS)

soak: $(INSTALLED)
	$(RUN) pytest -m "long or soak" $(ARGS)

lint: $(INSTALLED)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

bench: $(INSTALLED)
	$(RUN) benchmarks/run.py $(ARGS)

kafka: $(PRODUCT)
	$(RUN) python -m connectors.kafka.local_broker start

kafka-stop: $(PRODUCT)
	$(RUN) python -m connectors.kafka.local_broker stop

constraints: | $(UV)
	"$(UV)" pip compile --quiet --universal --python-version 3.11 --all-extras --group dev \
		--no-header --no-annotate pyproject.toml -o constraints.txt

# The demo needs no vendor library and no development tool.
$(PRODUCT): pyproject.toml constraints.txt | $(UV)
	"$(UV)" venv --quiet --allow-existing
	"$(UV)" pip install --quiet --python .venv -c constraints.txt -e .
	touch $@

$(INSTALLED): $(PRODUCT)
	"$(UV)" pip install --quiet --python .venv -c constraints.txt --all-extras -r pyproject.toml -e . --group dev
	touch $@

# Debian and Ubuntu split venv from Python, and some machines have no Python: then uv's own installer.
.tools/bin/uv:
	(python3 -m venv .tools && .tools/bin/pip install --quiet uv) || \
		curl -LsSf https://astral.sh/uv/install.sh | UV_UNMANAGED_INSTALL=.tools/bin sh
	test -x $@
