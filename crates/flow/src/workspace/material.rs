//! Gathers what goes into a prompt. All that instructs comes from beside the policy.

use std::path::Path;

use git_gate_core::Result;
use git_gate_core::formats::CiEvidence;
use git_gate_core::green::HeadStatus;
use git_gate_core::ledger::Ledger;
use git_gate_core::policy::{DECISIONS, FOLDER};
use git_gate_forge::Pull;
use git_gate_repo::files::{self, At};
use git_gate_review::Material;

use crate::change::{Change, CommitRange};
use crate::{Console, Project, advisories};

pub(crate) fn material(
    project: &Project,
    ledger: &Ledger,
    range: &CommitRange,
    pull: Option<&Pull>,
    console: &dyn Console,
) -> Result<Material> {
    let read = |path: &str| -> Result<Option<String>> {
        Ok(project.trusted_file(path)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    };
    let mut material = Material::default();
    let others = ["implementer".parse()?, "resolver".parse()?];
    for role in project.policy.reviewers.keys().chain(&others) {
        let brief = read(&format!("{FOLDER}/briefs/{role}.md"))?;
        material.role_briefs.extend(brief.map(|brief| (role.clone(), brief)));
    }
    for path in &project.policy.rules_docs {
        match read(path.trim_start_matches("./"))? {
            Some(rules) => material.rules_docs.push((path.clone(), rules)),
            None => console
                .note(&format!("rules_docs names {path}, which {} lacks", project.default_branch)),
        }
    }
    material.instructions = project.policy.instructions(&range.ruled_paths(project)?);
    material.decisions = read(DECISIONS)?.filter(|it| !it.trim().is_empty());
    let changed = range.diff(&project.repo)?.paths().collect();
    material.advisories = advisories::on_files(project, &changed).unwrap_or_else(|failed| {
        console.note(&format!("reviewers get no earlier advisories: {failed}"));
        Vec::new()
    });
    (material.title, material.body) = match pull {
        Some(pull) => (pull.title.clone(), git_gate_forge::body::without_section(&pull.body)),
        None => (
            range.identity.change.to_string(),
            project.repo.messages(&range.excluded(), &range.head)?.join("\n\n"),
        ),
    };
    if let Some(intent) = &ledger.intent {
        material.body =
            format!("What it is for:\n\n{intent}\n\nIts description:\n\n{}", material.body);
    }
    Ok(material)
}

/// A review can do without it, so a forge that fails here only earns a note.
pub(crate) fn ci_evidence(change: &Change<'_>) -> Option<CiEvidence> {
    let head = &change.range.head;
    matches!(change.head_status, HeadStatus::Open | HeadStatus::Draft)
        .then_some(change.pull.as_ref()?)?;
    let checks = change.forge.checks(head);
    let noted = |failed: &_| {
        change.request.console.note(&format!("reviewers get no CI evidence: {failed}"))
    };
    checks.inspect_err(noted).ok().map(|checks| CiEvidence::of(head, &checks))
}

/// Writes it afresh, since an earlier reviewer may have changed it.
pub(crate) fn export_trusted(project: &Project, dir: &Path) -> Result<()> {
    files::remove_dir(dir)?;
    files::create_dir(dir)?;
    match (project.source.root(), project.trusted_commit()?) {
        (Some(root), _) => {
            std::os::unix::fs::symlink(root.join(FOLDER), dir.join(FOLDER)).at("link", dir)
        }
        (None, Some(commit)) => project.repo.export(&commit, FOLDER, dir),
        (None, None) => Ok(()),
    }
}
