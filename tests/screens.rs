//! What people read, as a snapshot of each screen at 80 and at 120 columns.

mod help;
mod list;
mod reports;
mod show;
mod svg;

use serde_json::json;

use crate::support::{Checkout, World, screen_filters};

const CART: &str = "import tax\n\n\ndef total(prices):\n    first = prices[0]\n    \
    return tax.add(first + sum(prices[1:]))\n\n\ndef count(prices):\n    return len(prices)\n";

/// A policy whose reviewer blocks on `cart.py:total` for as long as that reads `prices[0]`, and
/// whose test fails while there is a file `broken`.
fn shop<'world>(world: &'world World, settings: &str) -> Checkout<'world> {
    let explanation = "`total` reads the first price before it knows that there is one, so an \
        empty cart raises IndexError. The checkout page calls it for every visitor, and a new \
        visitor's cart is always empty, so the page fails for anyone who has not added an item. \
        The tests miss this because each of their carts has two items.\n\
        Fix: return tax.add(sum(prices)), and add a test with an empty cart.";
    let findings = json!([
        {"component": "cart.py:total", "disposition": "blocking", "severity": "high",
         "title": "An empty cart crashes", "explanation": explanation, "regression": false},
        {"component": "cart.py:count", "disposition": "advisory", "severity": "low",
         "title": "count only repeats len", "explanation": "Call len.", "regression": false},
    ]);
    let checks = json!([{"name": "Read every caller of total", "status": "pass"},
                        {"name": "Checked the migrations", "status": "not_applicable"}]);
    for (verdict, findings) in [("FAIL", findings), ("PASS", json!([]))] {
        let result = json!({"schema_version": 1, "gate": "code-review", "verdict": verdict,
                            "checks": checks, "findings": findings});
        world.write(verdict, result.to_string());
    }
    world.script(
        "reviewer",
        r#"if [ -f "$WORLD/before-review" ]; then . "$WORLD/before-review"; fi
        if grep -qsF 'prices[0]' cart.py; then cat "$WORLD/FAIL"; else cat "$WORLD/PASS"; fi"#,
    );
    world
        .script("tests", "seq -f 'test %g passed' 20; ! test -f broken || ! echo 'test 21 FAILED'");
    let repo = world.change(&format!(
        "gates: [code-review]\nreviewers: {{code-review: {{run: reviewer}}}}\n\
         verification: [{{name: test, run: tests}}]\n{settings}"
    ));
    repo.commit("cart.py", CART);
    repo
}

/// Runs the command at both widths, so it must be one that can be repeated.
#[track_caller]
fn assert_screen(name: &str, repo: &Checkout, line: &str) {
    let at = |columns: usize| {
        let mut command = repo.command("git-gate", &line.split_whitespace().collect::<Vec<_>>());
        let output = command.env("COLUMNS", columns.to_string()).output().unwrap();
        let shown = String::from_utf8(output.stdout).unwrap();
        // A path or a command is never broken, so that it can be copied.
        let mut prose =
            shown.lines().filter(|it| !it.contains("/.tmp") && !it.contains("git gate"));
        assert_eq!(prose.find(|it| it.chars().count() > columns), None, "at {columns} columns");
        for word in ["full-authority", "scope-frozen", "generation", " owed", "gates-clear"] {
            assert!(!shown.contains(word), "{word} in\n{shown}");
        }
        format!("--- {columns} columns, {}\n{shown}", output.status)
    };
    let screens = format!("$ git gate {line}\n{}{}", at(80), at(120));
    let _filters = screen_filters();
    // Times are aligned to the right, so a longer one has less space before it.
    let aligned = (r"(?m) {3,}\[time\]$", "  [time]");
    let filters = vec![(r"\d\d:\d\d UTC", "[clock]"), (r"\S+\.log\b", "[log]"), aligned];
    let mut settings = insta::Settings::clone_current();
    filters
        .into_iter()
        .for_each(|(pattern, replacement)| settings.add_filter(pattern, replacement));
    settings.set_snapshot_path("screens/snapshots");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, screens));
}
