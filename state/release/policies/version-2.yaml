schema_version: 2
forge: gitea
branches:
  integration: {name: next, protected: true}
  production: {name: main}
  release: {template: "release/{train}"}
ci_categories: {slow: {checks: [soak]}}
approvals: {owner: {}}
adapters: {deployer: {}}
environments:
  live: {deploy_adapter: deployer, verify_adapter: deployer, promote_adapter: deployer, rollback_adapter: deployer}
merge_guard: {block_squash: true, blocked_merge_roles: [production]}
workflow:
  states: [open, cut, shipped]
  initial_state: open
  terminal_states: [shipped]
  transitions:
    - {name: cut, from: open, to: cut, source_role: integration, destination_role: release, required_ci: [slow]}
    - name: ship
      from: [open, cut]
      to: shipped
      branch_role: production
      environment_role: live
      adapter: deployer
      requires_completed: [cut]
      required_evidence: [report]
      required_approvals: [owner]
      human_approval: true
