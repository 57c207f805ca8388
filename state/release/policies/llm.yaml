forge: local
ci: none
security_required_when: always
implementer: {preset: claude}
llm:
  execution: api
  provider: anthropic
  model: big
  base_url: https://example.invalid
  api_key_env: KEY
  max_tokens: 9000
  fallback: desktop
  timeout: 10m
  max_diff_bytes: 50000
  roles:
    security-reviewer: {provider: openai, model: other}
    design-reviewer: {execution: desktop}
