//! What `init --ci` writes, and the report's formats for CI.

use serde_json::json;

use crate::support::{Checkout, World};

fn with_remote<'w>(world: &'w World, url: &str) -> Checkout<'w> {
    let repo = world.repo();
    repo.git(&["remote", "add", "origin", url]);
    repo
}

fn blocked(world: &World) -> Checkout<'_> {
    world.at("origin").git(&["init", "--quiet", "--bare"]);
    let repo = with_remote(world, "../origin");
    repo.gate(&["init", "--ci"]).exits(0);
    repo.start_feature("");
    repo.commit("Cart.txt", "BUG\n");
    repo
}

#[test]
fn init_overwrites_nothing_and_says_what_to_add() {
    let world = World::new();
    let repo = with_remote(&world, "git@github.com:acme/widgets.git");
    let theirs = ["justfile", ".orchestration/config.yaml", ".github/workflows/git-gate.yml"];
    theirs.iter().for_each(|file| repo.write(file, "# mine\n"));
    repo.gate(&["init", "--ci"]).exits(0).says("import '.orchestration/gate.just'");
    theirs.iter().for_each(|file| assert_eq!(world.read(&format!("repo/{file}")), "# mine\n"));
    assert_eq!(world.read("repo/.orchestration/gate.just"), include_str!("../hooks/gate.just"));
}

#[test]
#[ignore = "needs actionlint"]
fn the_workflow_passes_actionlint_and_holds_no_secret() {
    let world = World::new();
    world.link_program("actionlint");
    let repo = with_remote(&world, "git@github.com:acme/widgets.git");
    repo.gate(&["init", "--ci"]).exits(0).says("GATE_SOURCE");
    repo.run("actionlint", &[".github/workflows/git-gate.yml"]).exits(0);
    let workflow = world.read("repo/.github/workflows/git-gate.yml");
    assert!(workflow.contains("\non: [pull_request, merge_group]\n"));
    assert!(!workflow.contains("secrets.") && !workflow.contains(": write"));
}

#[test]
#[ignore = "needs just"]
fn the_recipes_keep_exit_codes_and_arguments() {
    let world = World::new();
    world.link_program("just");
    let repo = blocked(&world);
    let branch = "it's;$(touch${IFS}ran)";
    repo.git(&["branch", "--move", branch]);
    repo.run("just", &["gate-check", branch]).exits(5);
    assert_eq!(repo.run("just", &["gate", branch, "--json"]).exits(1).json()["branch"], branch);
    repo.run("just", &["gate-status", ""]).exits(2).says("blank");
    repo.commit("Cart.txt", "still a BUG\n");
    repo.run("just", &["gate"]).exits(3);
    repo.run("just", &["gate-merge"]).exits(3);
    repo.run("just", &["gate-status"]).exits(0).says("redesign");
    assert!(!world.path("repo/ran").exists());
}

#[test]
fn annotations_name_the_real_file_and_hold_no_other_command() {
    let world = World::new();
    let said = blocked(&world).gate(&["--format", "github"]).exits(1).stdout;
    let starts = [
        "::error title=git gate%3A blocked::",
        "::error file=Cart.txt,title=code-review%3A Empty cart panics::",
        "::warning file=Cart.txt,title=code-review%3A Ask @octocat%2C then%3A rename::",
    ];
    assert_eq!(said.lines().count(), starts.len(), "{said}");
    assert!(said.lines().zip(starts).all(|(line, start)| line.starts_with(start)), "{said}");
    assert!(said.contains("%0A::stop-commands::x <b>100%25</b>"), "{said}");
}

#[test]
fn a_summary_keeps_a_reviewers_words_inert() {
    let world = World::new();
    let said = blocked(&world).gate(&["--format", "markdown"]).exits(1).says("**Next:** ").stdout;
    assert!(said.contains("### Blockers\n\n- **Empty cart panics** (cart.txt:total"), "{said}");
    assert!(said.contains("| code-review | FAIL") && said.contains("### Advisories"), "{said}");
    assert!(!said.contains("@octocat") && !said.contains("<b>"), "{said}");
}

#[test]
fn sarif_places_each_finding_and_is_no_clean_scan_before_the_review() {
    let world = World::new();
    let repo = blocked(&world);
    let owed = repo.gate(&["check", "--format", "sarif"]).exits(5).json();
    assert_eq!(owed["runs"][0]["invocations"][0]["executionSuccessful"], false);

    repo.commit(
        "My file.txt",
        format!("a\n{} ours\nb\n=======\nc\n{} theirs\n", "<".repeat(7), ">".repeat(7)),
    );
    let sarif = repo.gate(&["--format", "sarif"]).exits(1).json();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!((&result["ruleId"], &result["level"]), (&json!("diff-check"), &json!("error")));
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({ "artifactLocation": { "uri": "My%20file.txt" }, "region": { "startLine": 2 } })
    );
}
