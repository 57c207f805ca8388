//! Checks the policy's `setup`, `copy`, `verification` and `self_check`.

use git_gate_core::repair::breakage::{Coverage, Noticed};
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_flow::commands::trial::{self, Reproduced, Trial, Tried};
use git_gate_flow::workspace::{missing_programs, not_installed};
use git_gate_flow::{Console, Project};
use git_gate_repo::files;

use super::Diagnosis;

pub(super) fn diagnose(project: &Project) -> Vec<Diagnosis> {
    let policy = &project.policy;
    let verifications = policy.terms(&project.integration()).verifications.into_iter();
    let production = policy.production_branch.iter().flat_map(|it| policy.terms(it).verifications);
    let commands =
        verifications.chain(production).chain(policy.self_check.clone()).map(|it| it.run);
    let scripts = policy.setup.iter().map(|step| step.run.clone()).chain(commands);
    let scripts = scripts.chain(policy.reproduce.iter().map(|it| it.run.clone()));

    let mut faults = std::collections::BTreeMap::new();
    let mut has_steps = false;
    for script in scripts {
        has_steps = true;
        for program in missing_programs(&script, project.repo.top()) {
            faults.entry(program.clone()).or_insert_with(|| not_installed(&script, &program));
        }
    }
    let mut found: Vec<_> =
        faults.into_values().map(|it| Diagnosis::of("steps", Err(it))).collect();
    if has_steps && found.is_empty() {
        let said = "their programs are installed; `git gate doctor --run` tries them";
        found.push(Diagnosis::of("steps", Ok(said.to_owned())));
    }
    found.extend((!policy.copy.is_empty()).then(|| copy(project)));
    found
}

fn copy(project: &Project) -> Diagnosis {
    match project.repo.private_files(&project.policy.copy, None).map(|it| it.missing) {
        Ok(missing) if !missing.is_empty() => Diagnosis::advice(
            "copy",
            format!("your checkout has no ignored file at {}", text::list(missing)),
            "create it and name it in .gitignore, or take it out of `copy`",
        ),
        found => Diagnosis::of("copy", found.map(|_| text::list(&project.policy.copy))),
    }
}

/// `doctor --run`.
pub(super) fn run(project: &Project, console: &dyn Console) -> Vec<Diagnosis> {
    let base = project.integration();
    let Trial { verifications: tried, sources, tests, reproduce } =
        match trial::on_base(project, console) {
            Ok(trial) => trial,
            Err(refusal) => return vec![Diagnosis::of("setup", Err(refusal))],
        };
    let diagnose = |(name, tried): (String, Result<Tried>)| {
        let name = format!("verify {name}");
        match tried {
            Ok(Tried::Passed(coverage)) => passed(&name, base.as_str(), coverage, &sources),
            Ok(Tried::Failed { failure, log }) => {
                let fix = failure.advice().unwrap_or("add what it lacks to `setup` or `copy`");
                let message = format!("it fails on {base} in a fresh worktree: {failure}");
                let hint = format!("{fix}; its output: cat {}", files::word(&log));
                Diagnosis::of(&name, Err(Refusal::new(Code::NotGreen, message, hint)))
            }
            Err(refusal) => Diagnosis::of(&name, Err(refusal)),
        }
    };
    let setup = Diagnosis::of("setup", Ok(format!("a fresh worktree of {base} is ready")));
    let is_left_to_ci = tried.is_empty() && project.location.is_some();
    let none = tried.is_empty().then(|| {
        let fix = "add one to the policy: verification: [{name: test, run: make test}]";
        Diagnosis::advice("verification", "there is none, so no test runs before a merge", fix)
    });
    [setup]
        .into_iter()
        .chain(tried.into_iter().map(diagnose))
        .chain(none)
        .chain(tests.iter().filter(|_| !is_left_to_ci).map(|(paths, it)| tests_run(paths, *it)))
        .chain(reproduce.map(reproduced))
        .collect()
}

fn some(paths: &[String]) -> String {
    let first = paths.first().map(|it| text::line(it)).unwrap_or_default();
    format!("{}, such as {first}", text::count(paths.len(), "file"))
}

fn fault(name: &str, message: String, fix: &str) -> Diagnosis {
    Diagnosis::of(name, Err(Refusal::new(Code::BadPolicy, message, fix)))
}

fn passed(name: &str, base: &str, coverage: Coverage, sources: &[String]) -> Diagnosis {
    let ok = |rest: &str| Diagnosis::of(name, Ok(format!("passes on {base}{rest}")));
    match coverage {
        Coverage::Sources => ok(", and fails with the sources broken"),
        Coverage::NoSources => Diagnosis::advice(
            name,
            format!("it passes on {base}, but doctor found no source code to break"),
            "break a file by hand, and see that the command fails",
        ),
        Coverage::Unknown => Diagnosis::advice(
            name,
            format!("it passes on {base}, but doctor could not tell if it checks the sources"),
            "if `setup` builds the code, move that command into the verification",
        ),
        Coverage::OtherFiles => ok("; it does not check the source code"),
        Coverage::NoTests => Diagnosis::advice(
            name,
            format!(
                "it passes on {base}, but no test file was found, so it may only build the code"
            ),
            "add a test, or list your tests under `test_paths` in the policy",
        ),
        Coverage::MissesSources => fault(
            name,
            format!("it still passes with the project's sources broken ({})", some(sources)),
            "in the policy, give it a command that tests the code in the folder that it runs in.\n\
             If it checks something else, put lint or docs in its name, and add one that runs the tests",
        ),
    }
}

fn tests_run(paths: &[String], noticed: Noticed) -> Diagnosis {
    let some = some(paths);
    match noticed {
        Noticed::Yes => {
            Diagnosis::of("tests", Ok(format!("a verification fails with them broken ({some})")))
        }
        Noticed::Unknown => Diagnosis::advice(
            "tests",
            format!("doctor could not tell if they are run, or only built ({some})"),
            "build and run them in a verification with test in its name",
        ),
        Noticed::No => fault(
            "tests",
            format!("no test run fails with the project's tests broken ({some})"),
            "in the policy, add the command that runs them, as your CI has it, as a verification with test in its name",
        ),
    }
}

fn reproduced(tried: Result<Reproduced>) -> Diagnosis {
    Diagnosis::of(
        "reproduce",
        match tried {
            Ok(Reproduced::Works(path)) => {
                Ok(format!("it passes {path}, and fails once that file is broken"))
            }
            Ok(Reproduced::Fails { path, why }) => Err(Refusal::new(
                Code::BadPolicy,
                format!("it cannot prove anything with {path}: {}", text::clip(why.trim(), 400)),
                "make `reproduce.run` run the one file in $GIT_GATE_REPRODUCTION, and name what it needs in `reproduce.env`",
            )),
            Ok(Reproduced::NoTestToTry) => {
                return Diagnosis::advice(
                    "reproduce",
                    "the project has no test file to try it on",
                    "commit one, then run this again",
                );
            }
            Err(refusal) => Err(refusal),
        },
    )
}
