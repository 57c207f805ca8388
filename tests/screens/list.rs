//! The screen of `git gate list`, and its picture in the README.

use std::process::Child;

use super::{CART, assert_screen, shop, svg};
use crate::support::{Checkout, World};

/// A morning's changes, one or more of each standing. The child is the run that is under way.
fn morning(world: &World) -> (Checkout<'_>, Child) {
    let repo = shop(world, "max_repair_cycles: 1");
    let start = |name: &str, from: &str, (file, text): (&str, &str), subject: &str| {
        repo.git(&["switch", "--quiet", "--create", name, from]);
        repo.write(file, text);
        repo.git(&["add", "--all"]);
        repo.git(&["commit", "--quiet", "--message", subject]);
    };
    let run = |exit| drop(repo.gate(&[]).exits(exit));
    start("eu-vat", "main", ("vat.py", "rate = 21\n"), "Charge VAT by country");
    run(0);
    start("search", "main", ("search.py", "limit = 20\n"), "Search products by name");
    run(0);
    start("search-ui", "search", ("search.html", "<form>\n"), "Add the search box");
    run(5);
    start("wishlist", "main", ("wishlist.py", "items = []\n"), "Let visitors keep a wishlist");
    run(0);
    repo.commit("wishlist.py", "items = {}\n");
    start("retries", "main", ("broken", ""), "Retry failed payments");
    run(1);
    start("coupons", "main", ("cart.py", CART), "Apply coupons to the total");
    run(1);
    repo.commit("cart.py", CART.replace("first", "head"));
    run(4);
    start("tax-table", "main", ("vat.py", "rate = 19\n"), "Update the tax table");
    repo.gate(&["--merge"]).exits(0);
    start("dark-mode", "main", ("dark.css", "body {}\n"), "Add a dark theme");
    start("invoices", "main", ("invoice.py", "size = 'A4'\n"), "Send invoices as PDF");
    repo.git(&["worktree", "add", "--quiet", "../dark-mode", "dark-mode"]);
    world.write(
        "before-review",
        r#"echo > "$WORLD/started"; while [ -f "$WORLD/started" ]; do sleep 0.1; done"#,
    );
    let running = repo.command("git-gate", &[]).spawn().unwrap();
    world.await_line("started");
    (repo, running)
}

#[test]
fn the_home_screen() {
    let world = World::new();
    let (repo, mut running) = morning(&world);
    assert_screen("list", &repo, "list");
    let mut command = repo.command("git-gate", &["list"]);
    let shown = command.env("COLUMNS", "100").env("CLICOLOR_FORCE", "1").output().unwrap().stdout;
    svg::assert_current("docs/list.svg", "git gate list", &String::from_utf8(shown).unwrap());
    std::fs::remove_file(world.path("started")).unwrap();
    assert!(running.wait().unwrap().success());
}

#[test]
#[ignore = "needs tmux"]
fn in_a_real_terminal_it_fits_and_stays_up_to_date() {
    let world = World::new();
    world.link_program("tmux");
    let (repo, mut running) = morning(&world);
    let socket = world.path("tmux");
    let tmux = |args: &[&str]| {
        repo.run("tmux", &[&["-u", "-S", socket.to_str().unwrap()], args].concat()).exits(0).stdout
    };
    let await_screen = |session: &str, is_wanted: &dyn Fn(&str) -> bool| {
        // With -J, a line that the terminal had to break comes as one long line.
        let screens = (0..600).map(|_| {
            std::thread::sleep(std::time::Duration::from_millis(100));
            tmux(&["capture-pane", "-p", "-J", "-t", session])
        });
        screens.into_iter().find(|it| is_wanted(it))
    };
    for (columns, rows) in [("80", "12"), ("120", "40")] {
        let size = ["-x", columns, "-y", rows];
        tmux(
            &[
                &["new-session", "-d", "-s", &format!("w{columns}")],
                &size[..],
                &["git-gate list --watch"],
            ]
            .concat(),
        );
    }
    let narrow = await_screen("w80", &|it| it.contains("more lines"));
    let before = await_screen("w120", &|it| it.contains("\nrunning "));
    std::fs::remove_file(world.path("started")).unwrap();
    running.wait().unwrap();
    let after = await_screen("w120", &|it| !it.contains("\nrunning "));
    tmux(&["kill-server"]);

    for (screen, columns) in [(narrow, 80), (before, 120), (after, 120)] {
        let screen = screen.unwrap();
        assert!(
            screen.starts_with("needs-you") && screen.matches("Apply coupons").count() == 1,
            "{screen}"
        );
        assert!(screen.lines().all(|it| it.trim_end().chars().count() <= columns), "{screen}");
    }
}
