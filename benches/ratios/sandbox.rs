//! What the sandbox and the steps' own repository cost a test run and a repair.

use std::cell::Cell;

use crate::support::World;
use crate::table;
use crate::timing::{medians, time};
use crate::{POLICY, start_change};

pub fn test_run_and_repair(world: &World) {
    let repo = world.repo();
    (0..1000).for_each(|number| repo.write(&format!("src/{}/{number}", number % 30), "code\n"));
    world.script("check", "sleep 1; test ! -f broken");
    world.script("fix", "sleep 1; rm broken");
    let steps = "verification: [{name: test, run: check}]\n\
        implementer: {run: fix}\n";
    start_change(&repo, &format!("{POLICY}{steps}"));
    repo.git(&["config", "gate.writable", world.write("reviews", "").to_str().unwrap()]);
    repo.gate(&[]).exits(0);
    let with = |sandbox, args: &[&str]| {
        repo.git(&["config", "gate.sandbox", sandbox]);
        time(&repo, "git-gate", args)
    };

    let alone = || time(&repo, "sleep", &["1"]);
    let [on, off, alone] =
        medians(9, [&|| with("on", &["verify"]), &|| with("off", &["verify"]), &alone]);
    table::ratio(("`verify`, a 1 s test, 1,000 files", on), ("with no sandbox", off));
    table::ratio(("the same", on), ("the test alone", alone));

    let count = Cell::new(0);
    let repair = |sandbox| {
        let name = format!("red-{}", count.replace(count.get() + 1));
        repo.git(&["switch", "--quiet", "--create", &name, "main"]);
        repo.write(&name, &name);
        repo.commit("broken", &name);
        with(sandbox, &["--repair", "--merge"])
    };
    let [on, off] = medians(3, [&|| repair("on"), &|| repair("off")]);
    table::ratio(("A repair of that test, by a 1 s implementer", on), ("with no sandbox", off));
}
