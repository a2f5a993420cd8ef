PYTHON ?= python3
BIN := .venv/bin
# The Claude Code release that the tests run against.
CLAUDE_VERSION := 2.1.361
# The release of GitHub's published GraphQL schema that the query is validated against.
GITHUB_SCHEMA_VERSION := 16.0.0
GLAB_VERSION := 1.91.0

.PHONY: github-schema glab run test test-fast lint check soak backtest bench bench-search claude docs

run: .venv/ready
	@$(BIN)/morning run >/dev/null
	@$(BIN)/morning show

test: .venv/ready-dev claude github-schema glab
	$(BIN)/pytest -q -n auto $(ARGS)

test-fast: .venv/ready-dev
	$(BIN)/pytest -q -n auto tests/unit $(ARGS)

lint: .venv/ready-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: test lint

docs: .venv/ready
	PYTHONPATH=tests $(BIN)/python -m support.command_reference

soak: .venv/ready-dev claude github-schema glab
	PYTHONPATH=tests $(BIN)/python -m support.soak $(ARGS)

.venv/ready: pyproject.toml requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "morning needs Python 3.15 or later. Try: make PYTHON=python3.15")'
	@echo "Setting up .venv" >&2
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements-dev.txt --editable .
	@touch $@

.venv/ready-dev: .venv/ready
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement requirements-dev.txt
	@touch $@

# Without npm, the tests that need the real CLI skip and say why.
claude: $(if $(shell command -v npm),.tools/claude-$(CLAUDE_VERSION))

.tools/claude-$(CLAUDE_VERSION):
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix .tools/claude @anthropic-ai/claude-code@$(CLAUDE_VERSION)
	@touch $@

github-schema: $(if $(shell command -v npm),.tools/github-schema-$(GITHUB_SCHEMA_VERSION))

.tools/github-schema-$(GITHUB_SCHEMA_VERSION):
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix .tools/github-schema @octokit/graphql-schema@$(GITHUB_SCHEMA_VERSION)
	@touch $@

# Debian has no glab. Without micromamba, the tests use one on PATH, or skip.
glab: $(if $(shell command -v micromamba),.tools/glab-$(GLAB_VERSION))

.tools/glab-$(GLAB_VERSION):
	micromamba create --quiet --yes --prefix $(CURDIR)/.tools/glab --channel conda-forge glab=$(GLAB_VERSION)
	@touch $@

# CLONES holds a bare clone, named OWNER+NAME, of each repository in replays.toml.
backtest: .venv/ready-dev
	PYTHONPATH=benchmarks $(BIN)/python -m backtest run benchmarks/backtest/replays.toml \
	  --git-directory '$(CLONES)/{owner}+{name}' --morning $(BIN)/morning --output .tools/backtest $(ARGS)

bench: .venv/ready-dev claude .tools/peers/ready
	PYTHONPATH=tests $(BIN)/python benchmarks/run.py $(ARGS)

.tools/peers/ready:
	command -v newsboat >/dev/null || $(if $(filter 0,$(shell id -u)),,sudo) sh -c 'apt-get update -qq && apt-get install -y -qq newsboat'
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix .tools/peers ccusage@20.0.24 git-standup@2.3.2
	$(PYTHON) -m venv .tools/peers/gita
	.tools/peers/gita/bin/pip install --quiet --disable-pip-version-check gita==0.16.8.2
	@touch $@

# agentsview has telemetry, so the peers get a network namespace with only a loopback interface.
bench-search: .venv/ready-dev .tools/peers/search/ready
	PYTHONPATH=tests unshare --map-root-user --net sh -c 'ip link set lo up && exec $(BIN)/python benchmarks/search.py'

.tools/peers/search/ready:
	$(PYTHON) -m venv .tools/peers/search
	.tools/peers/search/bin/pip install --quiet --disable-pip-version-check agsearch==0.2.0 agentsview==0.46.1
	@touch $@
