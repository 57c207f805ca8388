# Recipes for git gate. In your Justfile: import '.orchestration/gate.just'
# Each passes its arguments on as they are, and exits as git gate does.

# Review and verify a change, as far as it can go
[no-cd, no-exit-message, positional-arguments]
gate *args:
    @git gate run "$@"

# Say whether a change is green, counting what other clones have synced
[no-cd, no-exit-message, positional-arguments]
gate-check *args:
    @git gate check --sync "$@"

# Merge a change that is green
[no-cd, no-exit-message, positional-arguments]
gate-merge *args:
    @git gate merge "$@"

# Show where a change stands
[no-cd, no-exit-message, positional-arguments]
gate-status *args:
    @git gate status "$@"
