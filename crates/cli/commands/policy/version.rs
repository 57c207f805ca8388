use std::path::PathBuf;

use git_gate_core::{Result, VERSION};

use crate::output::PolicyVersion;
use crate::ui::{Exit, Ui};

/// Check that this git-gate is new enough for the policy
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Has no effect: the version is this program's
    #[arg(long, value_name = "DIR")]
    plugin_root: Option<PathBuf>,
}

pub fn run(_: Args, ui: &mut Ui) -> Result<Exit> {
    let policy = super::in_force(ui)?.policy;
    policy.check_version()?;
    ui.say_json(&PolicyVersion {
        status: "compatible",
        active_version: VERSION,
        minimum_version: policy.minimum_gate_version.map(|it| it.to_string()),
    });
    Ok(Exit::OK)
}
