//! Says what confines the programs that the gate starts.

use git_gate_core::policy::Sandboxed;
use git_gate_core::{Result, text};
use git_gate_flow::Project;
use git_gate_repo::process::SandboxState;

use super::Diagnosis;

const NAME: &str = "sandbox";

pub(super) fn diagnose(project: &Project) -> Diagnosis {
    let Project { repo, policy, .. } = project;
    match repo.sandbox_state() {
        Ok(SandboxState::On(system)) => Diagnosis::of(NAME, Ok(in_force(project, system))),
        Ok(SandboxState::Off) => Diagnosis::advice(
            NAME,
            "it is off, so steps and agents run with all your access",
            "git config gate.sandbox on",
        ),
        Ok(SandboxState::Unavailable(cause)) => {
            let implementer = policy.implementer.iter().map(|it| ("--repair", it.sandbox));
            let tests = policy.reproduce.iter().map(|it| ("a reviewer's test", it.sandbox));
            let needed: Result<()> =
                implementer.chain(tests).try_for_each(|(what, it)| repo.require_sandbox(what, it));
            let detail = format!("steps and reviewers run with all your access: {cause}");
            let advice =
                |()| Diagnosis::advice(NAME, detail, "to accept that: git config gate.sandbox off");
            needed.map_or_else(|refusal| Diagnosis::of(NAME, Err(refusal)), advice)
        }
        Err(refusal) => Diagnosis::of(NAME, Err(refusal)),
    }
}

fn in_force(project @ Project { repo, policy, .. }: &Project, system: &str) -> String {
    let terms = policy.terms(&project.integration());
    let steps = terms
        .verifications
        .iter()
        .chain(&policy.self_check)
        .chain(policy.regenerate.iter().map(|it| &it.command));
    let reviewers = policy
        .reviewers
        .iter()
        .flat_map(|(gate, chain)| chain.iter().map(|it| (gate.as_str(), it.sandbox)));
    let all = (policy.setup.iter().map(|it| (it.name.as_deref().unwrap_or("setup"), it.sandbox)))
        .chain(steps.map(|it| (it.name.as_str(), it.sandbox)))
        .chain(reviewers)
        .chain(policy.implementer.iter().map(|it| ("implementer", it.sandbox)))
        .chain(policy.reproduce.iter().map(|it| ("reproduce", it.sandbox)));
    let freed = all.filter(|it| it.1 == Sandboxed::No).map(|it| it.0.to_owned()).collect();
    let exceptions = [
        ("also writable", repo.config_values("gate.writable")),
        ("also readable", repo.config_values("gate.readable")),
        ("passed on", repo.config_values("gate.passEnv")),
        ("outside it", freed),
    ];
    let exceptions = exceptions.into_iter().filter(|(_, names)| !names.is_empty());
    let exceptions: String =
        exceptions.map(|(what, names)| format!("; {what}: {}", text::list(names))).collect();
    format!("{system} confines steps and agents{exceptions}")
}
