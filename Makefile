# Needs only Python 3.11 or later and make. Each target installs what it needs into $(VENV).
#
#   make demo          train a small network on the best device
#   make test          run the core's tests, e.g. with ARGS="--device cuda"
#   make test-integrations   run those that need other libraries, such as PyTorch
#   make lint          run ruff and mypy
#   make bench         time numbarray beside the installed peers, e.g. with ARGS="-k matmul"
#   make regressions   fail if the CPU is slower at HEAD than at BASE, e.g. with CASES="exp|sum"

PYTHON ?= python3
VENV ?= .venv
ARGS ?=
BASE ?= HEAD~1
CASES ?=

RUN := $(VENV)/bin/python
CUDA_EXTRA := $(shell $(PYTHON) scripts/cuda_extra.py)
# The tests compile the CUDA kernels even without a GPU, wherever the compiler exists.
TEST_CUDA_EXTRA := $(or $(CUDA_EXTRA),$(if $(filter Linux,$(shell uname -s)),cu13-compiler))

# A stamp is named after the extras that were installed, e.g. .installed-demo+cu13.
stamp = $(VENV)/.installed-$(1)$(addprefix +,$(2))
comma := ,

.PHONY: demo test test-integrations lint bench regressions
# Two pips must not write one environment at once.
.NOTPARALLEL:

demo: $(call stamp,demo,$(CUDA_EXTRA))
	$(RUN) examples/digits.py $(ARGS)

test: $(call stamp,test,$(TEST_CUDA_EXTRA))
	$(RUN) -m pytest -n auto --dist worksteal -m "not integration" $(ARGS)

test-integrations: $(call stamp,test-integrations,$(TEST_CUDA_EXTRA))
	$(RUN) -m pytest -n auto --dist worksteal -m integration $(ARGS)

lint: $(call stamp,lint)
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy

bench: $(call stamp,bench,$(CUDA_EXTRA))
	$(RUN) -m benchmarks.compare $(ARGS)

regressions: $(call stamp,bench)
	test -f ~/.asv-machine.json || $(RUN) -m asv machine --yes
	$(RUN) -m asv continuous --interleave-rounds --factor 1.2 \
		--bench '^Cpu\.time_call.*($(CASES))' $(ARGS) $(BASE) HEAD

$(VENV)/.installed-%: pyproject.toml | $(VENV)/bin/pip
	@echo "Installing numbarray[$(subst +,$(comma),$*)] into $(VENV); the first time takes a while."
	$(RUN) -m pip install --quiet --disable-pip-version-check -e ".[$(subst +,$(comma),$*)]"
	@touch $@

$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "$(PYTHON) is not Python 3.11 or later. Name one: make PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv $(VENV)

# The lower bounds of pyproject.toml, in an environment of their own.
OLDEST_VENV := $(VENV)/oldest
OLDEST := numba==0.62.* numpy==2.2.* ml_dtypes==0.5.*

.PHONY: test-oldest
test-oldest:
	test -x $(OLDEST_VENV)/bin/pip || $(PYTHON) -m venv $(OLDEST_VENV)
	$(OLDEST_VENV)/bin/python -m pip install --quiet --disable-pip-version-check $(OLDEST:%='%') \
		-e ".[test$(addprefix $(comma),$(TEST_CUDA_EXTRA))]"
	$(OLDEST_VENV)/bin/python -m pytest -n auto --dist worksteal -m "not integration" $(ARGS)
