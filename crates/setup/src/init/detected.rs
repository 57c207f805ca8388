//! Tells from the files at the top of a checkout how it is set up and tested. Runs nothing.

use std::path::Path;

use git_gate_repo::files;
use schemars::JsonSchema;
use serde::Serialize;

/// A larger manifest is passed over.
const LIMIT: u64 = 1 << 20;

const LOCK_FILES: [&str; 8] = [
    "Cargo.lock",
    "bun.lock",
    "go.sum",
    "package-lock.json",
    "pnpm-lock.yaml",
    "poetry.lock",
    "uv.lock",
    "yarn.lock",
];

/// A lock file, and its package manager's commands to install and to test.
const NODE: [(&str, &str, &str); 4] = [
    ("pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm test"),
    ("yarn.lock", "yarn install --frozen-lockfile", "yarn test"),
    ("bun.lock", "bun install --frozen-lockfile", "bun run test"),
    ("package-lock.json", "npm ci", "npm test"),
];

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Detected {
    pub tests: Vec<&'static str>,
    pub setup: Vec<&'static str>,
    pub keep: Vec<&'static str>,
    pub lock_files: Vec<&'static str>,
    pub rules_docs: Vec<&'static str>,
}

impl Detected {
    pub(super) fn in_checkout(dir: &Path) -> Self {
        let has = |file: &str| dir.join(file).is_file();
        let read = |file: &str| {
            let bytes = has(file).then(|| files::read_limited(&dir.join(file), LIMIT).ok());
            let text = String::from_utf8_lossy(&bytes.flatten().unwrap_or_default()).into_owned();
            git_gate_core::text::without_bom(&text).to_owned()
        };
        let mut detected = Self {
            lock_files: LOCK_FILES.into_iter().filter(|file| has(file)).collect(),
            rules_docs: ["AGENTS.md", "CLAUDE.md"].into_iter().filter(|file| has(file)).collect(),
            ..Self::default()
        };

        if has("Cargo.toml") {
            detected.tests.push("cargo test --workspace");
            detected.keep.push("target");
        }
        if has_test_script(&read("package.json")) {
            let manager = NODE.into_iter().find(|(lock, ..)| has(lock));
            let (_, install, test) =
                manager.unwrap_or(("", "npm install --no-package-lock", "npm test"));
            detected.setup.push(install);
            detected.tests.push(test);
            detected.keep.push("node_modules");
        }
        if has("pytest.ini") || has("conftest.py") || read("pyproject.toml").contains("pytest") {
            if has("uv.lock") {
                detected.tests.push("uv run --locked pytest");
                detected.keep.push(".venv");
            } else if has("poetry.lock") {
                detected.setup.push("poetry install");
                detected.tests.push("poetry run pytest");
            } else {
                detected.tests.push("python3 -m pytest");
            }
        }
        let others = [
            ("go.mod", "go test ./..."),
            ("gradlew", "./gradlew test"),
            ("pom.xml", "mvn -B test"),
        ];
        detected.tests.extend(others.into_iter().filter(|(file, _)| has(file)).map(|(_, run)| run));

        // A task that the project wrote itself knows better than any guess.
        let runners = [
            (["justfile", "Justfile", ".justfile"], "just test"),
            (["GNUmakefile", "makefile", "Makefile"], "make test"),
        ];
        let has_task = |file: &&str| read(file).lines().any(is_test_task);
        if let Some((_, run)) = runners.iter().find(|(files, _)| files.iter().any(has_task)) {
            detected.tests = vec![run];
        }
        detected
    }
}

/// `npm init` writes a script that only fails.
fn has_test_script(manifest: &str) -> bool {
    let manifest: serde_json::Value = serde_json::from_str(manifest).unwrap_or_default();
    manifest["scripts"]["test"].as_str().is_some_and(|run| !run.contains("no test specified"))
}

/// `test:` or `test *args:`, but not a variable, nor a recipe that needs an argument.
fn is_test_task(line: &str) -> bool {
    let Some((head, rest)) = line.trim_start_matches('@').split_once(':') else { return false };
    let mut words = head.split(' ');
    let is_optional = |word: &str| word.is_empty() || word.starts_with('*') || word.contains('=');
    words.next() == Some("test")
        && !rest.trim_start_matches(':').starts_with('=')
        && words.all(|word| is_optional(word) && !word.starts_with(['=', '?', '+']))
}
