# `make run` and `make test` first install what they lack; scripts/setup.sh says what that is.

.PHONY: run test bench

run:
	@scripts/setup.sh host
	cargo build --locked --release -p milkwood-cli -p mwdylan
	@scripts/tour.sh

test:
	@scripts/setup.sh all
	scripts/check-python.sh
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	RUSTDOCFLAGS=-Dwarnings cargo doc --locked --no-deps --lib -p milkwood -p milkwood-primitives -p milkwood-runtime --features milkwood/command
	env -u MILKWOOD_RUNTIME_TARGETS cargo test --locked --workspace --no-fail-fast
	env -u MILKWOOD_RUNTIME_TARGETS scripts/check-without-llvm.sh

bench:
	@scripts/setup.sh all
	cargo build --locked --release -p milkwood-cli
	benches/raw/run.py
