use super::*;

fn routes(policy: &Policy, gate: &str) -> Vec<Route> {
    let chain = policy.reviewers.get(&gate.parse().unwrap());
    chain.into_iter().flatten().map(|reviewer| reviewer.route.clone()).collect()
}

fn api(provider: Provider, model: &str) -> Api {
    Api { provider, model: model.to_owned(), base_url: None, api_key_env: None, max_tokens: None }
}

#[test]
fn every_gate_has_a_chain() {
    let read = policy(
        "
gates: [diff-check, code-review, lint, outside]
reviewers:
  code-review:
    - {run: mine, timeout: 20m, max_diff_bytes: 9}
    - {preset: codex, model: 5.10, args: [--turns, 3]}
    - {api: {model: m}}
    - {desktop: true}
  lint: {run: ruff, format: sarif}
implementer: {preset: claude}",
    );
    let run = |command: &str, format| Route::Run { command: command.to_owned(), format };
    let args = vec!["--turns".to_owned(), "3".to_owned()];
    assert_eq!(
        routes(&read, "code-review"),
        [
            run("mine", Format::Result),
            Route::Preset(Preset { vendor: Vendor::Codex, model: Some("5.10".to_owned()), args }),
            Route::Api(api(Provider::Anthropic, "m")),
            Route::Desktop
        ]
    );
    let chain = &read.reviewers[&GateName::code_review()];
    assert_eq!((chain[0].timeout.as_secs(), chain[0].max_diff_bytes), (1200, Some(9)));
    assert_eq!((chain[1].timeout.as_secs(), chain[1].max_diff_bytes), (1800, None));
    assert_eq!(routes(&read, "lint"), [run("ruff", Format::Sarif { block_on: Level::Error })]);
    assert_eq!(routes(&read, "diff-check"), [Route::DiffCheck]);
    assert_eq!(routes(&read, "outside"), [Route::Desktop]);
    assert_eq!(routes(&read, "design-review"), []);
    assert_eq!(read.implementer.unwrap().timeout.as_secs(), 3600);
}

#[test]
fn a_role_inherits_the_llm_route_but_no_other_providers_key() {
    let read = policy(
        "
llm:
  provider: openai
  model: small
  base_url: http://localhost:1234/v1
  api_key_env: LOCAL_KEY
  roles:
    security-reviewer: {execution: api, fallback: desktop}
    design-reviewer: {execution: api, provider: anthropic, model: large}",
    );
    let local = Api {
        base_url: Some("http://localhost:1234/v1".to_owned()),
        api_key_env: Some("LOCAL_KEY".to_owned()),
        ..api(Provider::Openai, "small")
    };
    assert_eq!(routes(&read, "code-review"), [Route::Desktop]);
    assert_eq!(routes(&read, "security-review"), [Route::Api(local), Route::Desktop]);
    assert_eq!(routes(&read, "design-review"), [Route::Api(api(Provider::Anthropic, "large"))]);
}

#[test]
fn gates_and_entries_that_cannot_work_are_refused() {
    assert_refused(&[
        ("gates: [lint, Lint]", "line 1: gates[1]: `Lint` is listed twice"),
        ("gates: [design-review]", "line 1: gates[0]: design-review judges plans"),
        ("gates: [code-reviewer]", "line 1: gates[0]: code-reviewer is a role"),
        ("gates: [../x]", "line 1: gates[0]: \"../x\" is not a gate name"),
        ("llm: {execution: api}", "line 1: llm: it needs `model`"),
        ("implementer: {desktop: true}", "line 1: implementer: it needs `run`, `preset` or `acp`"),
    ]);
    for (entry, fault) in [
        ("[]", ": it names no reviewer"),
        ("{run: a, preset: claude}", ": it needs exactly one of"),
        ("{acp: a, preset: qwen}", ": it needs exactly one of"),
        ("{acp: ' '}", ".acp: it is blank"),
        ("{acp: a, args: [b]}", ".args: it goes only with `preset`"),
        ("{acp: a, format: exit}", ".format: it goes only with `run`"),
        ("{run: ' '}", ".run: it is blank"),
        ("{run: a, model: m}", ".model: it goes only with `preset`"),
        ("{run: a, block_on: note}", ".block_on: it goes only with `format: sarif`"),
        ("[{preset: claude}, {run: 'true', format: exit}]", "[1]: a tool and a reviewer cannot"),
        ("[{desktop: true}, {run: a}]", "[1]: nothing is tried after `desktop`"),
        ("{api: {model: m, base_url: 'https://u:p@host'}}", ".api.base_url: it must be an http"),
        ("{api: {model: m, api_key_env: sk-123}}", ".api.api_key_env: it must be the name"),
    ] {
        let yaml = format!("reviewers:\n  code-review: {entry}");
        assert_refused(&[(&yaml, &format!("line 2: reviewers.code-review{fault}"))]);
    }
}

#[test]
fn an_outage_of_one_of_opencodes_providers_leaves_the_others() {
    let chain = ["one/small", "one/large", "two/small"]
        .map(|model| format!("{{preset: opencode, model: {model}}}"));
    let yaml = format!("reviewers: {{code-review: [{}]}}", chain.join(", "));
    let routes = routes(&Policy::parse(yaml.as_bytes()).unwrap(), "code-review");
    assert!(routes[0].shares_provider_with(&routes[1]));
    assert!(!routes[0].shares_provider_with(&routes[2]));
}
