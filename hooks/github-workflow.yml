# Passes when the pull request's head has a signed clearance, and in a merge queue when every pull
# request in the group has one. It calls no model, holds no secret and runs none of the pull request's
# code. Never change its trigger to pull_request_target.
name: git-gate

on: [pull_request, merge_group]

permissions:
  contents: read
  pull-requests: read
  checks: read
  statuses: read
  actions: read

env:
  # Set these to the repository that you install git-gate from, and a commit of it.
  GATE_SOURCE: ""
  GATE_COMMIT: ""

jobs:
  # Not named git-gate: a job of that name would pass for the status that only green earns.
  clearance:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      # Before the checkout, so that Cargo reads no settings from the pull request.
      - name: Install git-gate
        run: cargo install --locked --git "${GATE_SOURCE:?}" --rev "${GATE_COMMIT:?}" git-gate
      - uses: actions/checkout@v6
      - name: Check the review
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git gate check --sync --review-only --format markdown >> "$GITHUB_STEP_SUMMARY" || true
          git gate check --sync --review-only --format github

  # A required git-gate status is awaited on the queue's own commit too, where no clone posts it.
  # This job has that name only there: on a pull request, a skipped job would pass for the status.
  queue:
    name: ${{ github.event_name == 'merge_group' && 'git-gate' || 'queue' }}
    needs: clearance
    if: always() && github.event_name == 'merge_group'
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - env:
          RESULT: ${{ needs.clearance.result }}
        run: test "$RESULT" = success
