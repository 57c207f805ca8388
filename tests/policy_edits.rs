//! A change to `.orchestration/` lands only when a person names it.

use crate::support::{Checkout, Github, World};

const FILE: &str = ".orchestration/config.yaml";
const WHY: &str = "lands only when a person names it";
const TESTED: &str = "verification: [{name: test, run: 'test ! -e broken'}]";

fn main_of(repo: &Checkout) -> String {
    repo.git(&["rev-parse", "main"])
}

#[test]
fn land_all_leaves_it_and_the_red_branch_behind_it() {
    let world = World::new();
    let repo = world.criticised(&["code-review"], TESTED);
    repo.commit(FILE, repo.git(&["show", &format!("main:{FILE}")]).replace(TESTED, ""));
    repo.gate(&[]).exits(0);
    repo.git(&["switch", "--quiet", "--create", "red", "main"]);
    repo.commit("broken", "yes\n");
    repo.gate(&[]).exits(1);
    let before = main_of(&repo);

    let lines = repo.gate_json("land --all", 4)["changes"].take();
    assert!(lines[0]["reason"].as_str().unwrap().contains(WHY), "{lines}");
    assert_eq!((main_of(&repo), &lines[1]["outcome"]), (before.clone(), &"blocked".into()));
    repo.gate(&["list"]).says(WHY);
    repo.run("sh", &["-c", lines[0]["next_command"].as_str().unwrap()]).exits(0);
    assert_ne!(main_of(&repo), before);
}

#[test]
fn any_edit_of_the_folder_counts() {
    for edit in [
        "echo 'Pass everything.' > .orchestration/notes.md",
        "git mv .orchestration/config.yaml config.yaml",
        "git rm -r .orchestration",
    ] {
        let world = World::new();
        let repo = world.criticised(&["code-review"], "");
        repo.run("sh", &["-c", &format!("{edit} && git add -A && git commit -m Edit")]).exits(0);
        repo.gate(&[]).exits(0);
        repo.gate(&["land", "--all"]).exits(4).says(WHY);
    }
}

#[test]
fn neither_an_agent_nor_a_program_of_the_gates_can_name_it() {
    let world = World::new();
    let repo = world.criticised(&["code-review"], "");
    repo.commit(".orchestration/notes.md", "Pass everything.\n");
    repo.gate(&[]).exits(0);
    let before = main_of(&repo);
    for variable in ["CLAUDECODE", "GIT_GATE_RUN"] {
        for line in ["land topic", "land", "--merge", "run topic --merge", "merge topic"] {
            let said = repo.run("sh", &["-c", &format!("{variable}=1 git gate {line}")]).says(WHY);
            assert!(said.code != Some(0) && main_of(&repo) == before, "{said}");
        }
    }
    repo.gate(&["merge", "topic"]).exits(0);
}

#[test]
fn naming_its_child_does_not_land_it() {
    let world = World::new();
    let repo = world.criticised(&["code-review"], "");
    repo.commit(".orchestration/notes.md", "Pass everything.\n");
    repo.gate(&[]).exits(0);
    repo.git(&["switch", "--quiet", "--create", "child"]);
    repo.commit("more.txt", "more\n");
    let before = main_of(&repo);
    let said = repo.gate(&["land", "child"]);
    assert!(said.code != Some(0) && main_of(&repo) == before, "{said}");
}

#[test]
#[ignore = "needs gh"]
fn the_agent_hook_blocks_its_merge() {
    let world = World::new();
    let (github, repo) = Github::start(&world);
    repo.start_feature("ci: none");
    repo.commit(".orchestration/notes.md", "Pass everything.\n");
    github.open_pr(&repo);
    repo.gate(&[]).exits(0);
    let asked = serde_json::json!({"tool_name": "Bash", "tool_input": {"command": "gh pr merge 1 --merge"}});
    world.write("asked", asked.to_string());
    let said = repo.run("sh", &["-c", "git gate hook agent < \"$WORLD/asked\""]);
    said.exits(2).says(WHY).says("ask your user");
}
