use std::collections::BTreeMap;

use git_gate_core::{Result, text};

use crate::ui::{Exit, Ui};

/// Print a workflow transition of a version 2 policy, as key=value lines
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A name in `workflow.transitions`
    transition: String,

    /// A value for a `{variable}` in a branch's template
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = variable)]
    variables: Vec<(String, String)>,

    /// Has no effect: the plan is the same for every agent host
    #[arg(long)]
    host: Option<String>,
}

fn variable(written: &str) -> Result<(String, String), &'static str> {
    let (name, value) = written.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let variables = args.variables.into_iter().collect();
    let plan = super::in_force(ui)?.policy.plan(&args.transition, &variables)?;
    let lines: Vec<_> =
        plan.iter().map(|(key, value)| text::line(&format!("{key}={value}"))).collect();
    ui.answer(&BTreeMap::from_iter(plan), lines.join("\n"));
    Ok(Exit::OK)
}
