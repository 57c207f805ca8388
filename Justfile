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

# Print each speed figure as a ratio to its baseline
bench:
    cargo bench --bench ratios

# Pack the binary, its man page and its completions into target/dist
dist:
    .ci/dist
