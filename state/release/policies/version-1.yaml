schema_version: 1
minimum_gate_version: 0.1.0
forge: github
integration_branch: develop
production_branch: main
merge_to_integration: squash
merge_to_production: merge
gates: [diff-check, code-review, security-review, lint, types, style]
reviewers:
  code-review:
    - {preset: claude, model: big, args: [--verbose], timeout: 20m, max_diff_bytes: 90000}
    - {preset: codex}
    - {preset: gemini}
    - {desktop: true}
  security-review:
    api: {provider: openai, model: big, base_url: "https://example.invalid/v1", api_key_env: KEY, max_tokens: 9000}
  design-review: {run: judge-plan, format: result}
  lint: {run: lint --sarif, format: sarif, block_on: warning}
  types: {run: check-types, format: exit}
  style: {run: style --sarif, format: sarif}
implementer: {run: repair, timeout: 2h}
max_repair_cycles: 3
max_design_rounds: 4
require_repair_report: true
on_rebase: keep
security_required_when: [auth, migrations/, "*.sql"]
security_required_source_branches: ["hotfix/*"]
security_required_target_branches: [main]
setup: [npm ci, make generate]
keep: [node_modules]
summarize_paths: ["*.lock"]
diff_check_allow: [fixtures/]
self_check: [{name: lint, run: make lint, timeout: 5m}]
verification:
  - {name: test, run: make test}
  - {name: smoke, run: make smoke, when: integration, timeout: 90s}
  - {name: soak, run: make soak, when: production}
  - {name: manual, run: make manual, when: never}
verify_on: head
ci_checks_integration: [build]
ci_checks_production: [build, audit]
ci: required
green_max_age: 2h
pre_push: all
sync: auto
publish_status: true
rules_docs: [CONTRIBUTING.md]
worker_trust_profile: isolated-worker
