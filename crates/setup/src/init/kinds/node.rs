//! The `test` script of a `package.json`, and Deno.

use std::path::Path;

use super::{Build, FILE, has_members};
use crate::init::checkout::{Folder, split};

/// A lock file, and its package manager's commands to install and to test.
const NODE: [(&str, &str, &str); 4] = [
    ("pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm test"),
    ("yarn.lock", "yarn install --frozen-lockfile", "yarn test"),
    ("bun.lock", "bun install --frozen-lockfile", "bun run test"),
    ("package-lock.json", "npm ci", "npm test"),
];

/// Words of a `test` script, and how that runner runs one file.
const NODE_RUNNERS: [(&str, &str); 4] = [
    ("vitest", "npx --no-install vitest run"),
    ("jest", "npx --no-install jest --runTestsByPath"),
    ("mocha", "npx --no-install mocha"),
    ("node --test", "node --test"),
];

pub(super) fn test_script(folder: Folder<'_>) -> Option<Build> {
    let manifest: serde_json::Value = serde_json::from_str(&folder.read("package.json")).ok()?;
    // `npm init` writes a script that only fails.
    let script =
        manifest["scripts"]["test"].as_str().filter(|it| !it.contains("no test specified"))?;
    // The packages of a workspace share the lock file at its top.
    let above = Path::new(folder.path)
        .ancestors()
        .filter_map(Path::to_str)
        .map(|path| Folder { path, ..folder })
        .filter(|at| at.path == folder.path || !at.has("package.json") || has_members(*at, "node"));
    let locked = above
        .flat_map(|at| NODE.map(|manager| (at, manager)))
        .find(|(at, (lock, ..))| at.has(lock));
    let (at, (lock, install, test)) =
        locked.unwrap_or((folder, ("", "npm install --no-package-lock", "npm test")));
    let inputs = Vec::from_iter([lock, "package.json"].into_iter().filter(|it| !it.is_empty()));
    // Mocha passes when its files hold no test. Older ones lack the flag.
    let mocha = manifest["devDependencies"]["mocha"].as_str().unwrap_or_default();
    let major =
        mocha.trim_start_matches(['^', '~']).split('.').next().and_then(|it| it.parse().ok());
    let last = script.rsplit(['&', '|', ';']).next().and_then(|it| it.split_whitespace().next());
    let test = match last == Some("mocha") && major >= Some(10_u32) {
        true if test == "npm test" => format!("{test} -- --fail-zero"),
        true => format!("{test} --fail-zero"),
        false => test.to_owned(),
    };
    let mut build = Build::new(test).setup(at, install, &inputs).keep(folder, "node_modules");
    build.keep.extend((at.path != folder.path).then(|| at.file("node_modules")));
    let runner = NODE_RUNNERS.iter().find(|(words, _)| script.contains(words));
    Some(Build { reproduce: runner.map(|(_, run)| format!("{run} {FILE}")), ..build })
}

pub(super) fn deno(folder: Folder<'_>) -> Option<Build> {
    let settings = folder.read("deno.json") + &folder.read("deno.jsonc");
    let tasks = settings.split_once("\"tasks\"").map_or("", |it| it.1);
    // The map of tasks ends at the first brace that is not paired inside it.
    let mut depth = 0;
    let end = tasks.find(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == '}' && depth == 0
    });
    let one = format!("deno test --allow-all {FILE}");
    if tasks[..end.unwrap_or(0)].contains("\"test\"") {
        return Some(Build::new("deno task test").reproduce(one));
    }
    let is_test = |path: &&str| {
        let stem = split(path).1.rsplit_once('.').map_or("", |it| it.0);
        stem.rsplit(['.', '_']).next() == Some("test")
    };
    // Without Deno's own files, a `mod.ts` beside a `package.json` is Node's.
    (!settings.is_empty() || !folder.has("package.json")).then_some(())?;
    folder.files().find(is_test)?;
    Some(Build::new("deno test --allow-all").reproduce(one))
}
