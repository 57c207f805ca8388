gates: [lint]
reviewers: {lint: {run: sh $GIT_GATE_TRUSTED/.orchestration/lint.sh, format: exit}}
