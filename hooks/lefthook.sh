exec git-gate hook pre-push -- "$@"
