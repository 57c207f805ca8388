//! `land --watch`, and `land --all --wait` beside live agents.

use std::process::Child;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::submitting::worktree;
use super::{POLICY, branch, on_main, outcomes, project, until};
use crate::support::{Checkout, Outcome, World};

/// A run in the background, with its stderr in the file `told`.
pub struct Running(Option<Child>);

impl Running {
    pub fn start(repo: &Checkout, line: &str) -> Self {
        repo.world.write("told", "");
        let script = format!("exec git-gate {line} --json 2> \"$WORLD/told\"");
        Self(Some(repo.command("sh", &["-c", &script]).spawn().unwrap()))
    }

    pub fn stop(self) -> Value {
        kill_process(Pid::from_child(self.0.as_ref().unwrap()), Signal::TERM).unwrap();
        self.end(143)
    }

    #[track_caller]
    fn end(mut self, exit: i32) -> Value {
        Outcome::from(self.0.take().unwrap().wait_with_output().unwrap()).exits(exit).json()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|it| _ = it.kill().and_then(|()| it.wait()));
    }
}

#[test]
fn it_lands_submitted_heads_and_its_repairs_of_them_and_nothing_else() {
    let world = World::new();
    world.script("mend", "echo fine > f.txt");
    let repo = project(&world, "implementer: {run: mend}", &["early", "gated", "late"]);
    branch(&repo, "flawed", "main", "f.txt", "blocking code-review total\n");
    repo.gate(&["run", "gated"]).exits(0);
    repo.gate(&["submit", "early"]).exits(0);
    let watch = Running::start(&repo, "land --watch --repair");
    world.await_text("told", "early: merged");
    repo.gate(&["land", "--watch"]).exits(2).says("watched already").says("(process ");

    repo.gate(&["submit", "late", "flawed"]).exits(0).says("takes it from here");
    ["late: merged", "flawed: merged"].iter().for_each(|it| world.await_text("told", it));
    let summary = watch.stop();
    assert_eq!(outcomes(&summary), "early:merged late:merged flawed:merged");
    assert_eq!((&summary["totals"]["landed"], on_main(&repo)), (&3.into(), "early f late".into()));
}

#[test]
fn new_commits_give_a_change_back_until_it_is_submitted_again() {
    let world = World::new();
    let repo = project(&world, "", &["a"]);
    let own = worktree(&repo, "a");
    world.write("before-code-review", format!("echo >> \"$WORLD/began\"; {}", until("go")));
    own.gate(&["submit"]).exits(0);
    let watch = Running::start(&repo, "land --watch");
    world.await_line("began");
    own.commit("more.txt", "fine\n");
    world.write("go", "");
    world.await_text("told", "a: waiting: it has new commits since it was submitted");
    assert_eq!(repo.gate_json("list", 0)["changes"][0]["next"], "git gate submit a");

    own.gate(&[]).exits(0);
    std::thread::sleep(Duration::from_secs(2));
    assert_eq!(on_main(&repo), "");
    own.gate(&["submit"]).exits(0);
    world.await_text("told", "a: merged");
    assert_eq!((outcomes(&watch.stop()), on_main(&repo)), ("a:merged".into(), "a more".into()));
    assert_eq!(world.take_calls().len(), 2);
}

#[test]
fn it_goes_on_after_a_decision_a_parents_landing_and_a_new_policy() {
    let world = World::new();
    let repo = project(&world, "", &["stuck", "parent", "bad"]);
    branch(&repo, "flawed", "main", "f.txt", "blocking code-review total\n");
    branch(&repo, "child", "parent", "child.txt", "fine\n");
    repo.gate(&["run", "parent", "--review-only"]).exits(0);
    repo.gate(&["submit", "stuck", "flawed", "child", "bad"]).exits(0);
    repo.gate(&["escalate", "stuck", "--reason", "ask"]).exits(0);
    let watch = Running::start(&repo, "land --watch");
    let said = |all: &[&str]| all.iter().for_each(|it| world.await_text("told", it));
    said(&["stuck: escalated", "flawed: blocked", "child: waiting", "bad: blocked"]);

    repo.gate(&["resume", "stuck", "--reason", "asked", "--yes"]).exits(0);
    repo.gate(&["dismiss", "flawed", "--reason", "wrong", "--yes"]).exits(0);
    said(&["stuck: merged", "flawed: merged"]);
    repo.gate(&["land", "parent"]).exits(0);
    said(&["child: merged"]);
    repo.commit(".orchestration/config.yaml", "gates: [");
    said(&["config.yaml"]);
    repo.commit(".orchestration/config.yaml", POLICY.replace("run: check", "run: 'true'"));
    said(&["bad: merged"]);
    assert_eq!(outcomes(&watch.stop()).matches(":merged").count(), 4);
}

#[test]
fn when_idle_it_starts_no_process_and_the_end_of_wait_prints_the_summary() {
    let world = World::new();
    let repo = project(&world, "", &["a", "bad"]);
    repo.gate(&["submit", "a", "bad"]).exits(0);
    let watch = Running::start(&repo, "land --watch --verbose");
    ["a: merged", "bad: blocked"].iter().for_each(|it| world.await_text("told", it));
    std::thread::sleep(Duration::from_secs(2));
    let told = world.read("told");
    std::thread::sleep(Duration::from_secs(3));
    assert!(told.contains("git ") && world.read("told") == told, "{}", world.read("told"));
    watch.stop();
    assert_eq!(outcomes(&repo.gate_json("land --watch --wait=1s", 1)), "bad:blocked");
}

#[test]
fn all_with_wait_takes_up_what_is_gated_or_submitted_while_it_runs() {
    let world = World::new();
    let repo = project(&world, "", &["slow", "gated", "submitted"]);
    let review = format!("echo >> \"$WORLD/began\"; {}", until("go"));
    world.write("before-code-review", format!("if [ -f slow.txt ]; then {review}; fi"));
    repo.gate(&["submit", "slow"]).exits(0);
    let run = Running::start(&repo, "land --all --wait");
    world.await_line("began");
    repo.gate(&["run", "gated", "--review-only"]);
    repo.gate(&["submit", "submitted"]).exits(0);
    world.write("go", "");
    assert_eq!(outcomes(&run.end(0)), "slow:merged gated:merged submitted:merged");
}

#[test]
fn it_outlives_its_folder_and_takes_a_head_that_its_author_goes_back_to() {
    let world = World::new();
    let repo = project(&world, "", &["a"]);
    let own = worktree(&repo, "a");
    own.gate(&["submit"]).exits(0);
    own.commit("more.txt", "fine\n");
    let watch = Running::start(&world.at("repo/folder"), "land --watch");
    world.await_text("told", "a: waiting");
    std::fs::remove_dir(world.path("repo/folder")).unwrap();
    own.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    world.await_text("told", "a: merged");
    watch.stop();

    let watch = Running::start(&own, "land --watch");
    world.await_text("told", "watching");
    repo.git(&["worktree", "remove", "../at-a"]);
    assert_eq!(watch.end(2)["changes"][0]["error"]["code"], "no-repository");
}

#[test]
fn what_keeps_it_from_pushing_needs_a_person_and_it_pushes_what_others_land() {
    let world = World::new();
    let repo = project(&world, "", &["a", "b"]);
    repo.git(&["clone", "--quiet", "--bare", ".", "../origin.git"]);
    repo.git(&["remote", "add", "--fetch", "origin", "../origin.git"]);
    repo.commit("ungated.md", "By hand.\n");
    repo.gate(&["submit", "a"]).exits(0);
    let watch = Running::start(&repo, "land --watch --push");
    world.await_text("told", "a: error");
    let listed = &repo.gate_json("list", 0)["changes"][0];
    assert!(
        listed["standing"] == "needs-you" && listed["reason"].to_string().contains("unchecked")
    );
    repo.gate(&["list"]).says("git gate run main && git push origin main");

    repo.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    world.await_text("told", "a: merged");
    repo.gate_json("land b", 0);
    world.await_text("told", &format!("pushed main at {}", &repo.head()[..10]));

    std::fs::rename(world.path("origin.git"), world.path("away")).unwrap();
    repo.gate_json("revert b --reason Broken --yes", 0);
    world.await_text("told", "does not appear to be a git repository");
    std::fs::rename(world.path("away"), world.path("origin.git")).unwrap();
    world.await_text("told", &format!("pushed main at {}", &repo.head()[..10]));
    watch.stop();
    assert_eq!(on_main(&world.at("origin.git")), "a");
}

#[test]
#[ignore = "needs gh"]
fn it_pushes_a_submitted_branch_and_opens_its_pull_request() {
    let world = World::new();
    let (github, repo) = crate::github::landing::pulls(&world, "", &["open", "draft"]);
    github.set(2, "isDraft", true);
    branch(&repo, "new", "main", "new.txt", "fine\n");
    let own = worktree(&repo, "open");
    repo.gate(&["run", "1"]).exits(0);
    own.commit("unpushed.txt", "fine\n");
    github.take_calls();
    repo.gate(&["submit", "new", "open"]).exits(0);
    assert_eq!(github.take_calls().len(), 0);
    repo.gate(&["submit", "2"]).exits(0);

    let watch = Running::start(&repo, "land --watch --push");
    ["#1: merged", "new: merged", "#2: waiting: the pull request is a draft"]
        .iter()
        .for_each(|it| world.await_text("told", it));
    watch.stop();
    assert_eq!(on_main(&github.origin), "new open unpushed");
    assert_eq!(github.pr(3)["state"], "MERGED");
}

#[test]
fn a_worktree_that_someone_is_adding_only_delays_a_change() {
    let world = World::new();
    let repo = project(&world, "", &["a", "b"]);
    worktree(&repo, "b");
    let file = "repo/.git/worktrees/at-b/commondir";
    let whole = world.read(file);
    world.write(file, "");
    let run = Running::start(&repo, "land a --wait");
    world.await_text("told", "commondir");
    world.write(file, whole);
    assert_eq!(outcomes(&run.end(0)), "a:merged");
}
