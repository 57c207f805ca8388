import 'hooks/gate.just'

# List the recipes
default:
    @just --list

# Show the whole loop in a throwaway repository
demo:
    cargo run -- demo

# Run the tests that need only Rust and git
test:
    cargo test --workspace

# Run all that must pass before a change lands
ci:
    .ci/run

# Run the fault tests at full size, and the property tests with a fresh seed
stress:
    export PROPTEST_RNG_SEED="${PROPTEST_RNG_SEED:-$(date +%s)}"; echo "PROPTEST_RNG_SEED=$PROPTEST_RNG_SEED"; GATE_STRESS=1 PROPTEST_CASES=10000 cargo test --workspace
    GATE_STRESS=1 cargo test --workspace -- --ignored full_disk

# Print the figures of docs/performance.md
bench:
    cargo bench --bench ratios

# Build the archive, the wheel and the npm packages into target/dist. Needs maturin and npm
dist:
    .ci/dist
