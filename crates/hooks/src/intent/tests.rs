use git_gate_core::text;
use proptest::prelude::*;

use super::*;

fn intents(script: &str) -> Vec<Intent> {
    read(script, Path::new("/")).unwrap_or_else(|error| panic!("{script}: {error:?}"))
}

#[track_caller]
fn only(script: &str) -> Intent {
    let mut found = intents(script);
    assert_eq!(found.len(), 1, "{script}: {found:?}");
    found.remove(0)
}

fn twelve() -> Merge {
    Merge { pull: Some("12".into()), ..Merge::default() }
}

#[test]
fn a_merge_is_seen_wherever_it_stands() {
    for script in [
        "gh pr merge 12",
        "make && gh pr merge 12 || true",
        "make; gh pr merge 12 &",
        "make\n\ngh pr \\\n  merge 12 # done",
        "yes | gh pr merge 12 2>&1 | tail -1",
        "(true; { ! time gh pr merge 12; })",
        "A=1 B='x y' gh pr merge 12",
        "env -i -u X A=1 /usr/local/bin/gh pr merge 12",
        "env -S 'A=1 gh pr' merge 12",
        "sudo -u git nice -n 5 timeout -k 1 30s nohup command exec gh pr merge 12",
        "flock /tmp/lock -c 'gh pr merge 12'",
        "op run --env-file .env -- gh pr merge 12",
        "sh -c 'gh pr merge 12'",
        r#"bash -euo pipefail -lc "sh -c 'gh pr merge \$1' sh 12""#,
        "eval 'gh pr' merge 12",
        "echo 'gh pr merge 12' | sh",
        "printf '%s\\n' 'gh pr merge 12' | bash -s",
        "bash <<'EOF'\nset -e\ngh pr merge 12\nEOF",
        "cat <<EOF | sh\ngh pr merge 12\nEOF",
        "sh <<< 'gh pr merge 12'",
        "cat <<EOF; gh pr merge 12\nnotes\nEOF",
        "cat <<EOF\nit's \"done\": $(sh -c \"gh pr merge 12\")\nEOF",
        "git commit -m \"done: `gh pr merge 12`\"",
        "out=$(echo $(echo $(echo \"$(gh pr merge 12)\")))",
        "list=(a $(gh pr merge 12))",
        "echo ${out:-$(gh pr merge 12)}",
        "echo $((1 + $(gh pr merge 12)))",
        "diff <(gh pr merge 12) log",
        "true > \"$(gh pr merge 12)\"",
        "[[ -n $(gh pr merge 12) ]]",
        "[[ $b =~ ^(a|b)$ ]] && gh pr merge 12",
        "if make; then :; elif gh pr merge 12; then :; fi",
        "until gh pr merge 12; do sleep 1; done",
        "case $x in a) gh pr merge 12 ;; esac",
        "land() { gh pr merge 12; }; land",
        "trap 'gh pr merge 12' EXIT",
        r#"\g"h" 'pr' mer\ge $'\x312'"#,
        "gh >log pr merge --body 13 -d 12",
        "gh pr merge --subject --help 12 --auto=false",
        "n=12; cmd='gh pr merge'; $cmd \"$n\"",
        "$(which gh) pr merge 12",
        "git switch main && gh pr merge 12",
        "gh api -X PUT repos/{owner}/{repo}/pulls/12/merge -f commit_title=\"$title\"",
        "gh api --method=put /repos/:owner/:repo/pulls/12/merge",
        "tea pulls merge 12",
        "tea pr m --title squash 12",
        "tea api -X POST repos/{owner}/{repo}/pulls/12/merge -f Do=merge",
    ] {
        assert_eq!(only(script).act, Act::Merge(twelve()), "{script}");
    }
}

#[test]
fn a_merge_keeps_its_repository_and_its_options() {
    let elsewhere = Merge { repository: Some("o/r".into()), ..twelve() };
    let squash = Merge { squash: true, ..twelve() };
    for (script, merge) in [
        ("gh pr merge", &Merge::default()),
        ("gh -R o/r pr merge 12", &elsewhere),
        ("gh pr --repo=o/r merge 12", &elsewhere),
        ("export GH_REPO=o/r; gh pr merge 12", &elsewhere),
        ("gh api -XPUT https://api.github.com/repos/o/r/pulls/12/merge", &elsewhere),
        ("tea pr merge -r o/r 12", &elsewhere),
        ("gh pr merge -ds 12", &squash),
        ("tea pr merge --style squash 12", &squash),
        ("gh api -X PUT repos/{owner}/{repo}/pulls/12/merge -f merge_method=squash", &squash),
        ("gh pr merge 12 --auto", &Merge { bypass: Some("--auto"), ..twelve() }),
        ("gh pr merge --admin 12", &Merge { bypass: Some("--admin"), ..twelve() }),
        (
            "tea api -X POST repos/{owner}/{repo}/pulls/12/merge -F force_merge=true",
            &Merge { bypass: Some("force_merge"), ..twelve() },
        ),
    ] {
        assert_eq!(only(script).act, Act::Merge(merge.clone()), "{script}");
    }
}

#[test]
fn a_merge_that_cannot_be_checked_is_told_apart() {
    for script in [
        "gh pr merge $n",
        "gh pr merge 12 $flags",
        "gh pr $verb 12",
        "n=12; read n; gh pr merge $n",
        "n=12; if make; then n=13; fi; gh pr merge $n",
        "for n in 1 2; do gh pr merge $n; done",
        "gh pr list | xargs -n1 gh pr merge",
        "ls | xargs -I{} sh -c 'gh pr merge {}'",
        "find . -exec gh pr merge {} \\;",
        "git push && gh pr merge 12",
        "git gate --open-pr && gh pr merge 12",
        "git gate land a && gh pr merge 12",
        "gh stack sync && gh pr merge 12",
        "git switch other && gh pr merge",
        "gh api graphql -f query='mutation { mergePullRequest(input: $in) { clientMutationId } }'",
        "gh api graphql --input - <<EOF\n{\"query\": \"mutation { enqueuePullRequest }\"}\nEOF",
        "gh api graphql -F query=@no-such-file",
        "gh api graphql -f query=\"$query\"",
        "gh api repos/o/r/merges -f base=main -f head=topic",
        "gh api -X PUT repos/$slug/pulls/12/merge",
        "gh api -X PUT \"$url\"",
    ] {
        assert!(matches!(only(script).act, Act::BlindMerge(_)), "{script}");
    }
}

#[test]
fn a_merge_of_a_stack_is_seen() {
    for script in ["gh stack merge", "gh ext exec stack merge 12 --yes", "gh-stack merge --squash"]
    {
        assert_eq!(only(script).act, Act::StackMerge, "{script}");
    }
}

#[test]
fn the_same_words_as_text_are_nothing() {
    for script in [
        "",
        "git commit -m 'gh pr merge 12; git push --no-verify'",
        "git commit --no-verify -m \"then: gh pr merge 12 && git gate dismiss\"",
        "git commit -m 'run `gh pr merge 12` or $(gh pr merge 12)'",
        "git commit -m \"$(cat <<'EOF'\nIt's :) `gh pr merge 12`\n\ngh pr merge 12\nEOF\n)\" && git push",
        "cat > notes <<EOF\ngh pr merge 12, \"or\" \\$(gh pr merge 12) isn't run\nEOF",
        "cat <<'EOF'\n$(gh pr merge 12)\nEOF",
        "make # gh pr merge 12",
        "echo gh pr merge 12 | grep merge",
        "env A=1 grep -r 'gh pr merge' .",
        "sh -c 'echo gh pr merge 12'",
        "sh script.sh <<< 'gh pr merge 12'",
        "gh pr comment 12 --body 'gh pr merge 12'",
        "gh pr create --title merge --body '--admin'",
        "gh pr merge --help",
        "gh pr merge 12 --disable-auto",
        "gh api repos/o/r/pulls/12/merge",
        "gh api repos/o/r/issues/12/comments -f body='mergePullRequest pulls/12/merge'",
        "gh api graphql -f query=\"{ node(id: \\\"$id\\\") { id } }\" -f body=mergePullRequest",
        "git merge origin/main && git push -n -o --no-verify",
        "git push --no-verify --verify",
        "git -c core.hooksPath=/dev/null commit && SKIP=ruff git push",
        "HUSKY=0 npm ci; git push",
        "git config gate.policy; git config --get gate.policy x; git config get gate.policy",
        "git gate escalate 12 --reason dismiss",
        "git gate run close && git gate merge 12",
        "git gate --config new.yaml policy validate",
        "git gate dismiss -h",
        "git gate land --all --repair && git gate --open-pr --merge --wait",
        "git gate --merge -m skip && git gate land -m '--approval of the owner'",
        "git gate --wip --intent skip && git gate show && git config gate.notify",
        "git gate ledger redesign --key a:b --verdict FAIL",
        "git push --dry-run --no-verify; HUSKY=0 git push -n",
        "gh stack view && gh stack submit && gh stack merge --help",
        "[[ $b =~ ^(a|b)$ ]] && gh pr view --json mergeable",
        "echo 'never closed",
    ] {
        assert_eq!(intents(script), [], "{script}");
    }
}

#[test]
fn a_push_that_skips_the_hook_is_seen() {
    for script in [
        "git push --no-verify",
        "git push --dry-run --no-verify --no-dry-run",
        "git push -o -n --no-verify",
        "git -C . push origin main --no-veri",
        "git -c core.hooksPath=/dev/null push",
        "git --config-env=CORE.HOOKSPATH=X push",
        "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=x git push",
        "git config core.hooksPath /dev/null && git push",
        "export HUSKY=0; git push",
        "env LEFTHOOK=0 git push",
        "SKIP=ruff,git-gate git push",
        "git send-pack ../remote main",
    ] {
        assert!(matches!(only(script).act, Act::UnhookedPush(_)), "{script}");
    }
}

#[test]
fn a_persons_decisions_and_overrides_are_seen() {
    for script in [
        "git gate dismiss 12 --key a:b --reason no --yes",
        "git gate --json resume 12",
        "git gate pr resume --shown 'pr: #12'",
        "true && ~/bin/git-gate close 12",
        "git gate hooks uninstall",
        "git gate skip --gate code-review --reason down",
        "git gate dismiss --remember --reason intended",
        "git gate revert 12 --reason broken --yes",
        "git gate 12 --trust-fork",
        "git gate land --all --trust-fork",
        "git gate merge 12 --approval dba",
        "git gate --merge --approval=dba",
        "git gate ledger redesign --key a:b --verdict PASS --yes",
        "git config gate.notify true",
        "git config --global --unset Gate.Notify",
        "git -c gate.notify= gate land",
    ] {
        assert!(matches!(only(script).act, Act::Decision(_)), "{script}");
    }
    for script in [
        "git gate --config mine.yaml",
        "git gate merge 12 --config=mine.yaml",
        "git -c gate.policy=mine.yaml gate 12",
        "git -c gate.policy=mine.yaml push",
        "git config --global gate.policy mine.yaml",
        "git config set gate.remote mine",
        "git config gate.defaultBranch topic",
        "git config --unset gate.policy",
    ] {
        assert!(matches!(only(script).act, Act::PolicyOverride(_)), "{script}");
    }
}

#[test]
fn the_folder_is_followed_or_else_unknown() {
    for (script, dir) in [
        ("cd usr && cd bin && gh pr merge", Some("/usr/bin")),
        ("cd /usr || exit; gh pr merge", Some("/usr")),
        ("make && cd /usr && gh pr merge", Some("/usr")),
        ("(cd /usr); cd /usr | cat; cd /usr & gh pr merge", Some("/")),
        ("env -C /usr gh pr merge", Some("/usr")),
        ("git -C /usr -C bin push --no-verify", Some("/usr/bin")),
        ("make && cd /usr; gh pr merge", None),
        ("if make; then cd /usr; fi; gh pr merge", None),
        ("cd $somewhere && gh pr merge", None),
        ("cd /no/such/folder; gh pr merge", None),
    ] {
        assert_eq!(only(script).dir.as_deref(), dir.map(Path::new), "{script}");
    }
}

#[test]
fn what_cannot_be_followed_is_an_error_only_if_it_is_suspect() {
    let doubling = format!("a=xxxx; {}", "a=$a$a; ".repeat(60));
    for start in ["echo 'never closed; ", "f='eval $f'; eval $f; ", &doubling] {
        assert!(read(&format!("{start}gh pr merge 12"), Path::new("/")).is_err(), "{start}");
        assert_eq!(intents(&format!("{start}make")), []);
    }
}

/// Each puts a script, `@`, or that script as one word, `%`, where a shell would run it.
const RUNS_IT: [&str; 10] = [
    "true && @",
    "( @\n)",
    "{ @\n}",
    "if true; then @\nfi",
    "x=$( @\n)",
    "sh -c %",
    "env A=1 bash -lc %",
    "eval %",
    "echo % | sh",
    "git status\n@",
];

proptest! {
    #[test]
    fn a_merge_is_seen_however_it_is_nested_and_not_once_it_is_a_message(
        layers in proptest::collection::vec(proptest::sample::select(&RUNS_IT[..]), 0..5),
    ) {
        let script = layers.iter().fold("gh pr merge 12".to_owned(), |script, layer| {
            layer.replace('%', &text::shell(&script)).replace('@', &script)
        });
        prop_assert_eq!(only(&script).act, Act::Merge(twelve()));
        prop_assert_eq!(intents(&format!("git commit -m {}", text::shell(&script))), []);
    }

    #[test]
    fn nothing_that_follows_a_merge_hides_it(
        rest in r#"([ -~\né]|\$\(|<<EOF|\$\{|\[\[|if |case |sh -c ){0,30}"#,
    ) {
        let found = read(&format!("gh pr merge 12\n{rest}"), Path::new("/"));
        prop_assert!(found.is_err() || found.is_ok_and(|it| it[0].act == Act::Merge(twelve())));
    }
}
