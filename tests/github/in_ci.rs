//! The gate as a job of GitHub Actions.

use serde_json::json;

use super::pull_request;
use crate::support::{Checkout, Github, Outcome, World};

/// As `actions/checkout` leaves it: one commit, the trial merge, detached, with no identity.
fn job<'w>(world: &'w World, github: &Github) -> Checkout<'w> {
    let origin = &github.origin;
    let tree = origin.git(&["merge-tree", "--write-tree", "main", "feature"]);
    let merge = origin.git(&["commit-tree", &tree, "-p", "main", "-p", "feature", "-m", "Trial"]);
    origin.git(&["update-ref", "refs/pull/1/merge", &merge]);
    let job = world.at("job");
    job.git(&["init", "--quiet"]);
    job.git(&["remote", "add", "origin", Github::URL]);
    job.git(&[
        "fetch",
        "--quiet",
        "--depth=1",
        "origin",
        "+refs/pull/1/merge:refs/remotes/pull/1/merge",
    ]);
    job.git(&["checkout", "--quiet", "--detach", "refs/remotes/pull/1/merge"]);
    job.git(&["config", "--global", "--remove-section", "user"]);
    let variables = "CI=true GITHUB_ACTIONS=true GITHUB_REF=refs/pull/1/merge GITHUB_RUN_ID=7 \
        GITHUB_WORKFLOW=Review GITHUB_JOB=gate";
    for (name, value) in variables.split_whitespace().filter_map(|it| it.split_once('=')) {
        world.set_env(name, value);
    }
    job
}

/// The script of a step in the example workflow.
fn script(step: &str) -> &'static str {
    let (_, rest) = include_str!("../../hooks/github-workflow.yml").split_once(step).unwrap();
    rest.split_once("run: |\n").unwrap().1.split("\n\n").next().unwrap()
}

#[test]
#[ignore = "needs gh and ssh-keygen"]
fn a_merge_group_passes_when_each_of_its_pull_requests_has_a_clearance() {
    let world = World::new();
    let (github, repo) = Github::start(&world);
    repo.write(".orchestration/allowed_signers", repo.sign_as("dev"));
    repo.start_feature("");
    for (branch, position) in [("feature", 2), ("ahead", 1), ("behind", 3)] {
        repo.git(&["switch", "--quiet", "-C", branch, "main"]);
        repo.commit(&format!("{branch}.txt"), "fine\n");
        let number = github.open_pr(&repo);
        repo.gate(&[]).exits(5);
        github.set(number, "isMergeQueueEnabled", true);
        github.set(number, "isInMergeQueue", true);
        github.set(number, "position", position);
    }
    let job = job(&world, &github);
    let group = format!("gh-readonly-queue/main/pr-1-{}", repo.head());
    job.git(&["switch", "--quiet", "--create", &group]);
    world.set_env("GITHUB_STEP_SUMMARY", world.path("summary.md"));
    let check = || {
        job.command("sh", &["-ec", script("Check the review")])
            .env("GITHUB_REF", format!("refs/heads/{group}"))
            .output()
    };
    let check = || Outcome::from(check().unwrap());

    repo.gate(&["sync", "1"]).exits(0);
    check().exits(5).says("PR #2");
    repo.gate(&["sync", "2"]).exits(0);
    check().exits(0);
    github.set(1, "isInMergeQueue", false);
    check().exits(2).says("no longer in the merge queue");
}

#[test]
#[ignore = "needs gh"]
fn a_job_judges_the_real_head_and_does_not_wait_for_itself() {
    let world = World::new();
    let (github, _, head) = pull_request(&world, "sync: auto", "fine\n");
    let job = job(&world, &github);
    let in_own_run = |jobs: &[(&str, Option<&str>)]| {
        let jobs = jobs.iter().map(|(name, conclusion)| {
            json!({ "name": name, "workflow": "Review", "run": 7, "conclusion": conclusion })
        });
        github.edit(|state| state["checks"][&head] = jobs.collect());
    };
    in_own_run(&[("gate", None), ("lint", None)]);
    assert_eq!(job.gate(&["--json"]).exits(5).json()["ci"]["pending"], json!(["lint"]));
    in_own_run(&[("Named", Some("FAILURE")), ("Named", None), ("lint", None)]);
    job.gate(&[]).exits(5);
    in_own_run(&[("Named", Some("FAILURE")), ("Named", None), ("lint", Some("SUCCESS"))]);
    assert_eq!(job.gate(&["--json"]).exits(0).json()["head"], head);
    world.set_env("GITHUB_RUN_ID", "8");
    job.gate(&["check"]).exits(5);
}

#[test]
#[ignore = "needs gh and ssh-keygen"]
fn the_example_workflows_script_passes_only_with_a_clearance() {
    let world = World::new();
    let (github, repo) = Github::start(&world);
    repo.write(".orchestration/allowed_signers", repo.sign_as("dev"));
    repo.start_feature("");
    repo.commit("Cart.txt", "fine\n");
    github.open_pr(&repo);
    repo.gate(&["1"]).exits(5);
    let job = job(&world, &github);
    world.set_env("GITHUB_STEP_SUMMARY", world.path("summary.md"));
    let script = script("Check the review");

    job.run("sh", &["-ec", script]).exits(5).says("::error title=git gate%3A waiting::");
    repo.gate(&["sync"]).exits(0);
    job.run("sh", &["-ec", script]).exits(0).says("::notice ");
    assert!(world.read("summary.md").contains("PASS by the clearance of dev"));
    assert_eq!(world.cart_reviews(), 1);
    assert_eq!(github.origin.git(&["for-each-ref", "refs/gate/sync"]).lines().count(), 1);

    job.git(&["config", "--global", "user.email", "test@example.invalid"]);
    job.git(&["config", "--global", "user.name", "Test"]);
    github.merge(1);
    github.clone("later").gate(&["sync", "1"]).exits(0);
    assert_eq!(github.origin.git(&["for-each-ref", "refs/gate/sync"]), "");
}
