refs=$(cat)
printf '%s' "$refs" | git-gate hook pre-push -- "$@" || exit
# The lines below get the same input.
[ -z "$refs" ] || exec <<REFS
$refs
REFS
