//! The man page, and the way to it from `git gate --help`.

use serde_json::Value;

use crate::support::{Checkout, World};

fn advice(repo: &Checkout) -> Value {
    let found = repo.gate(&["doctor", "--json"]).exits(0).json();
    let mut checks = found["checks"].as_array().unwrap().iter();
    checks.find(|check| check["name"] == "man page").unwrap()["mend"].clone()
}

/// man runs its formatters from PATH.
fn with_man() -> World {
    let world = World::new();
    "man col groff grotty nroff preconv tbl troff".split(' ').for_each(|it| world.link_program(it));
    world
}

#[test]
fn the_page_is_installed_beside_the_program_on_path() {
    let world = World::new();
    let here = world.at("no-repository");
    here.gate(&["-h"]).exits(0).says("git gate man --install");
    here.gate(&["man", "--install"]).exits(0);
    let page = here.gate(&["man"]).exits(0).says("git gate ledger permit\\-review").stdout;
    assert_eq!(world.read("share/man/man1/git-gate.1"), page);

    world.write("file", "");
    here.gate(&["man", "--install", "--dir", "../file"]).exits(2).says("--dir DIR");
    assert_eq!(advice(&world.repo()), "git gate -h");
}

#[test]
fn every_command_and_argument_has_help() {
    let page = World::new().at("no-repository").gate(&["man", "--markdown"]).exits(0).stdout;
    let is_blank = |line: &&str| line.ends_with("|  |") || line.contains("| <br>") || *line == ".";
    assert_eq!(page.lines().filter(is_blank).collect::<Vec<_>>(), [""; 0]);
}

#[test]
#[ignore = "needs man"]
fn git_shows_the_page_once_it_is_installed_and_doctor_says_when_to_install_it() {
    let world = with_man();
    let repo = world.repo();
    assert_eq!(advice(&repo), "git gate man --install");
    assert_eq!(repo.gate(&["man", "--install"]).exits(0).stderr, "");
    let shown = repo.run("git", &["gate", "--help"]).exits(0).says("EXIT STATUS");
    assert_eq!(shown.says("--verify-path <PATH>").stderr, "");
    assert_eq!(advice(&repo), Value::Null);

    world.write("share/man/man1/git-gate.1", ".TH GIT-GATE 1\n");
    let mend = advice(&repo);
    repo.run("sh", &["-c", mend.as_str().unwrap()]).exits(0);
    assert_eq!(advice(&repo), Value::Null);
}

#[test]
#[ignore = "needs man"]
fn a_manpath_that_hides_the_page_is_mended_by_the_line_that_is_printed() {
    let world = with_man();
    let here = world.at("elsewhere");
    world.set_env("MANPATH", &here.dir);
    let installed = here.gate(&["man", "--install", "--dir", "my pages"]).exits(0);
    let setting = installed.stderr.lines().last().unwrap();
    here.run("sh", &["-c", &format!("{setting}; git gate --help")]).exits(0).says("EXIT STATUS");
}
