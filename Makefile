# These recipes need a POSIX shell, as on Linux, macOS or WSL. Without one, in a virtual environment:
#   python -m pip install -c constraints.txt -e ".[dev,dask,embed]"
#   python -m pytest
# nbs/guide/extend.ipynb has the commands of the other targets.
PYTHON ?= python3
LOWEST ?= .venv-lowest
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: demo test lab export readme docs benchmarks check-results check-level test-lowest

.venv/installed: settings.ini setup.py pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev,dask,embed]"
	touch $@

demo: .venv/installed
	$(BIN)/twosample compare twosample_nb/data/penguins.csv --by species --levels Adelie Chinstrap --report report.html

# mypy uses one core, so it runs beside the tests. Each test worker has one thread: more would only fight over the cores.
test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python -m compileall -q twosample_nb
	$(BIN)/mypy & types=$$!; \
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal; tests=$$?; \
	wait $$types && exit $$tests

# The suite at the lowest version of each requirement in settings.ini. TESTS picks a part of it.
# The tools that run the notebooks stay as constraints.txt has them, because their latest versions do not fit together.
# KEEP=torch leaves that package as it is installed in $(LOWEST), where its lowest version is a large download.
test-lowest:
	test -x $(LOWEST)/bin/python || $(PYTHON) -m venv $(LOWEST)
	sed -n -e '/^ *$(KEEP)>=/d' -e 's/^ *\([^ ]*\)>=\([^,]*\).*/\1==\2/p' settings.ini > $(LOWEST)/floors.txt
	grep -E '^(nbdev|execnb|fastcore)==' constraints.txt >> $(LOWEST)/floors.txt
	$(LOWEST)/bin/python -m pip install --quiet -r $(LOWEST)/floors.txt -e ".[dev,dask,embed]"
	OMP_NUM_THREADS=1 $(LOWEST)/bin/python -m pytest -q $(TESTS)

# Opens JupyterLab in nbs/. The variable puts the kernel of .venv before any other that is named python3.
lab: .venv/installed
	JUPYTER_PREFER_ENV_PATH=1 $(BIN)/jupyter-lab --FileContentsManager.preferred_dir=nbs $(OPTIONS)

# After editing a notebook: sort its imports, format it, and rewrite the package from the notebooks.
export: .venv/installed
	$(BIN)/ruff check --quiet --select I --fix nbs
	$(BIN)/ruff format nbs
	$(BIN)/nbdev-clean
	$(BIN)/nbdev-export
	$(BIN)/python tools/write_stub.py

# Runs the notebook $(1), and stores its outputs.
rerun = $(BIN)/nbdev-test --save $(1) && $(BIN)/nbdev-clean --fname $(1)

# Linux only, on a quiet machine. Runs every script that stores timings, and redraws the performance page from them.
TIMED = $(shell grep -l '^from harness import .*store' benchmarks/*.py)
benchmarks: .venv/installed
	for script in $(TIMED); do $(BIN)/python $$script || exit 1; done
	$(call rerun,nbs/evaluation/performance.ipynb)

# Counts every test's false alarms on awkward data, resuming the stored tables, and fails if a count is past its bound.
check-level: .venv/installed
	$(BIN)/python benchmarks/level.py

# Reruns the first trials of every stored table, and fails if today's code gives other numbers.
check-results: .venv/installed
	$(BIN)/python benchmarks/replay.py

# Reruns nbs/index.ipynb, which reads its figures from the stored results, and writes README.md from it.
readme: .venv/installed
	@command -v quarto >/dev/null || { echo "This needs Quarto on PATH: see https://quarto.org"; exit 1; }
	$(call rerun,nbs/index.ipynb)
	touch nbs/nbdev.yml
	rm -rf index_files
	$(BIN)/nbdev-readme

# Builds the site in _docs from the notebooks' stored outputs, adds the sources that its pages link to, and checks it.
docs: export readme
	$(call rerun,nbs/guide/reference.ipynb)
	rm -rf _proc  # nbdev's copies of the pages do not follow a change to nbs/internals/pages.ipynb
	$(BIN)/nbdev-docs
	mkdir _docs/source
	tar cf - --exclude __pycache__ --exclude .ipynb_checkpoints nbs twosample_nb | tar xf - -C _docs/source
	$(BIN)/python tools/check_links.py _docs
