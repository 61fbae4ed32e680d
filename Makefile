STACK ?= offerline
ARCH ?= x86_64
PYTHON ?= python3
TOOLS ?= .tools
CARGO_TARGET_DIR ?= target
# More than there are cores, since the emulator's tests mostly wait.
TEST_THREADS ?= 8

# Scripts in tests/bench. Options in ARGS are for one of them.
BENCH ?= $(if $(ARGS),bench,bench matching sales)

FUNCTIONS := scheduler intake fetch inbox parse observe match dead-letter
tools := $(abspath $(TOOLS))
target := $(abspath $(CARGO_TARGET_DIR))
export CARGO_TARGET_DIR
export SAM_CLI_TELEMETRY := 0

# Puts the pinned tools first. GNU make 3.81 ignores an exported PATH when it runs a command itself.
with_tools := PATH="$(tools)/deploy/bin:$(tools)/emulator/bin:$$PATH"
lambda_build := $(with_tools) cargo lambda build --locked --output-format zip $(FUNCTIONS:%=--bin %)
# cargo-lambda always names a target. Tests name the same one, with the same features, so the AWS SDK compiles once.
test_build = --workspace --features offerline/emulator --target $(shell rustc --print host-tuple)
mypy := "$(tools)/lint/bin/mypy" --strict --cache-dir "$(tools)/lint/cache"

.PHONY: help demo test lint bench functions deploy

help: ## List the targets
	@sed -n 's/^\([a-z]*\):.*## \(.*\)/\1|\2/p' Makefile | awk -F'|' '{ printf "make %-10s %s\n", $$1, $$2 }'

demo: ## Ingest the sample files and show what changed; needs only Rust
	cargo build --locked -p offerline --no-default-features
	OFFERLINE="$(target)/debug/offerline" sh examples/demo.sh

test: $(foreach set,deploy emulator servers,$(tools)/$(set)/installed) ## Run every test, with a stack on an AWS emulator
	$(lambda_build) --compiler cargo --tests $(test_build) --lambda-dir "$(target)/emulator"
	$(with_tools) OFFERLINE_FUNCTIONS="$(target)/emulator" RUST_TEST_THREADS=$(TEST_THREADS) \
		OFFERLINE_SERVERS_PYTHON="$(tools)/servers/bin/python" \
		"$(tools)/emulator/bin/python" tools/emulator.py cargo test --locked --tests $(test_build) $(ARGS)

lint: $(foreach set,lint emulator servers bench,$(tools)/$(set)/installed) ## Check formatting, and run every linter
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --features offerline/emulator -- -D warnings
	"$(tools)/lint/bin/cfn-lint" infra/template.yaml
	"$(tools)/lint/bin/shellcheck" .ci/run $(wildcard examples/*.sh)
	"$(tools)/lint/bin/ruff" check --no-cache tools tests
	"$(tools)/lint/bin/ruff" format --no-cache --check tools tests
	$(mypy) --python-executable "$(tools)/emulator/bin/python" tools/emulator.py
	$(mypy) --python-executable "$(tools)/servers/bin/python" tools/servers
	$(mypy) --python-executable "$(tools)/bench/bin/python" tests/bench

bench: $(tools)/bench/installed ## Compare speed and memory with other tools; BENCH picks a script, and ARGS holds its options
	cargo build --locked --release -p offerline
	for script in $(BENCH); do \
		OFFERLINE="$(target)/release/offerline" "$(tools)/bench/bin/python" tests/bench/$$script.py $(ARGS) || exit; \
	done

# cargo-lambda's own optimisations would add a link-time pass over the SDK to each function.
functions: $(tools)/deploy/installed ## Build the Lambda functions for ARCH (x86_64 or arm64)
	$(lambda_build) --release --disable-optimizations --workspace --$(subst _,-,$(ARCH)) --lambda-dir target/lambda

deploy: ## Deploy or update the stack STACK; template parameters go in PARAMETERS
	@echo "$(STACK)" | LC_ALL=C grep -Eqx '[a-z][a-z0-9-]{0,28}' || \
		{ echo "STACK becomes part of bucket names: use up to 29 lower-case letters, digits and hyphens" >&2; exit 1; }
	$(MAKE) functions
	$(with_tools) sam deploy --template-file infra/template.yaml --stack-name "$(STACK)" \
		--parameter-overrides Architecture=$(ARCH) $(PARAMETERS)

# One virtual environment for each set of tools, since their dependencies conflict. A copy of the requirements says
# what is installed, so a fresh clone with its new file times reinstalls nothing.
define install
	@cmp -s $< $@ || { $(PYTHON) -m venv --clear "$(@D)" && "$(@D)/bin/pip" install --quiet -r $<; }
	@cp $< $@
endef

$(tools)/bench/installed: tests/bench/requirements.txt
	$(install)

$(tools)/%/installed: tools/requirements/%.txt
	$(install)
