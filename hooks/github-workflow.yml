# Passes when the pull request's head has a signed clearance. It calls no model, holds no secret
# and runs none of the pull request's code. Never change its trigger to pull_request_target.
name: git-gate

on: pull_request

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
      - uses: actions/checkout@v4
      - name: Check the review
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git gate sync
          git gate check --review-only --format markdown >> "$GITHUB_STEP_SUMMARY" || true
          git gate check --review-only --format github
