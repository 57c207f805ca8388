use git_gate_core::ledger::{Ending, Event};
use git_gate_core::{Result, text};
use git_gate_flow::views::status::{log, with_plan};

use super::Change;
use crate::output::Log;
use crate::report::layout::wrap;
use crate::ui::{BOLD, DIM, Exit, Ui};

/// Show a change's history
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: Change,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let request = args.change.request(ui)?;
    let (ledger, lines) = log(&request)?;
    if ui.json {
        ui.say_json(&with_plan(&request, &ledger, Log { log: lines }));
        return Ok(Exit::OK);
    }
    let mut state = None;
    for line in &lines {
        for entry in &line.events {
            let Some(said) = describe(&entry.event, &line.actor) else { continue };
            let to = (state.replace(entry.to) != Some(entry.to))
                .then(|| format!("  {BOLD}-> {}{BOLD:#}", entry.to.in_words()));
            let time = line.time.strftime("%Y-%m-%d %H:%M:%SZ");
            let (said, to) = (text::line(&said), to.unwrap_or_default());
            ui.say(wrap(&format!("{DIM}{time}{DIM:#}  {said}{to}"), 22));
        }
    }
    Ok(Exit::OK)
}

/// `None` for a permit's routine steps, which `--json` shows.
fn describe(event: &Event, actor: &str) -> Option<String> {
    let passed = |passed: bool| if passed { "passed" } else { "failed" };
    Some(match event {
        Event::PermitIssued { .. }
        | Event::PermitStarted { .. }
        | Event::PermitCompleted { .. } => return None,
        Event::Opened { identity, rules, .. } => {
            format!(
                "{actor} opened {} against {}; policy: {}",
                identity.change, identity.base, rules.source
            )
        }
        Event::Linked { identity } => format!("now {} against {}", identity.change, identity.base),
        Event::PolicyChanged { rules, .. } => {
            format!("policy changed: {}", rules.source)
        }
        Event::RoundStarted { number, target, cause, .. } => {
            format!("round {number} at {} ({})", target.head.short(), text::wire_name(cause))
        }
        Event::SecurityDecided { decision } => {
            format!(
                "security review {}",
                if decision.required { "required" } else { "not required" }
            )
        }
        Event::IntentRecorded { intent } => {
            format!("{actor} gave its intent: {}", text::clip(intent, 200))
        }
        Event::Submitted { head, first, .. } => {
            format!(
                "{actor} submitted {}{}",
                head.short(),
                if *first { ", to go first" } else { "" }
            )
        }
        Event::SubmissionExtended { head } => {
            format!("the gate's {} counts as submitted", head.short())
        }
        Event::Held { hold } => {
            let reason = hold.reason.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
            format!("{} held it{reason}", if hold.by_person { &hold.by } else { "an agent" })
        }
        Event::GateSkipped { skip } => {
            format!(
                "{} skipped {}: {}",
                skip.by.as_deref().unwrap_or("the policy"),
                skip.gate,
                skip.reason
            )
        }
        Event::PermitCancelled { reason, .. } => format!("a review was cancelled: {reason}"),
        Event::GateRecorded { record, .. } => {
            let keys = [
                ("blocks", &record.accepted_blocking),
                ("made advisory", &record.demoted_to_advisory),
                ("resolved", &record.resolved_this_round),
            ];
            let keys = keys.iter().filter(|(_, keys)| !keys.is_empty());
            let keys: String =
                keys.map(|(what, keys)| format!("; {what} {}", text::list(*keys))).collect();
            format!("{} {}{keys}", record.gate, record.effective_verdict)
        }
        Event::TestRan { run } => {
            let (test, outcome) = (run.test.short(), text::wire_name(&run.outcome));
            format!("a reviewer's test ({test}) on {}: {outcome}", run.commit.short())
        }
        Event::TestsFailed { claims, .. } => {
            format!("the test of {} fails", text::list(claims.iter().map(|(key, _)| key)))
        }
        Event::TestRetired { test } => {
            format!("the base has gained the path of a reviewer's test ({})", test.short())
        }
        Event::TestsInherited { tests } => {
            format!("took over {}", text::count(tests.len(), "proven test"))
        }
        Event::ReviewAsked => format!("{actor} asked for a review despite a failing test"),
        Event::RoundCutShort => "round cut short".to_owned(),
        Event::Moved { target, base_only } => {
            format!(
                "moved to {}{}",
                target.head.short(),
                if *base_only { " (base-only)" } else { "" }
            )
        }
        Event::RepairRecorded { repair } => format!(
            "repair {}, {}, {}",
            repair.head.short(),
            if repair.report.is_some() { "reported" } else { "inferred from the commits" },
            if repair.spent_cycle { "one cycle spent" } else { "free" },
        ),
        Event::AttemptStarted { problem, .. } => {
            format!("repair of {} started", problem.describe())
        }
        Event::AttemptEnded { ending, .. } => match ending {
            Ending::Accepted(work) => format!("the implementer made {}", work.head.short()),
            Ending::Failed(why) => format!("the repair failed: {why}"),
            Ending::Outage => "the repair could not run, and does not count".to_owned(),
        },
        Event::UsageRecorded { .. } => return None,
        Event::TestsEdited { edit } => {
            format!(
                "while it was red, its author edited {}",
                text::list(edit.tests.iter().map(|it| &it.path))
            )
        }
        Event::CiFailed => "CI failed".to_owned(),
        Event::ConflictsResolved { merge } => {
            format!("resolved {}", text::list(merge.resolutions.iter().map(|it| it.describe())))
        }
        Event::DesignRecorded { design } => {
            let word = design.token.is_none().then(|| format!(", on the word of {actor}"));
            format!("design for {}: {}{}", design.key, design.verdict, word.unwrap_or_default())
        }
        Event::RebindAsked { reason } => format!("{actor} asked for a new round: {reason}"),
        Event::VerificationRecorded { verification: it } => {
            format!("verification {} {}", it.name, passed(it.passed))
        }
        Event::GreenRecorded { marker } => {
            format!("green: {} on {}", marker.head.short(), marker.base_tip.short())
        }
        Event::GreenCleared => "green marker cleared".to_owned(),
        Event::MergeStarted { attempt } => {
            format!("merge of {} started", attempt.marker.head.short())
        }
        Event::BlockerDismissed { dismissal } => {
            format!("{actor} dismissed {}: {}", dismissal.key, dismissal.reason)
        }
        Event::Imported { import } => {
            format!(
                "imported {}; {} spent",
                text::count(import.blockers.len(), "blocker"),
                text::count(import.spent_cycles as usize, "cycle")
            )
        }
        Event::ClearanceImported { clearance, signer } => {
            format!("imported the clearance of {} by {signer}", clearance.target.head.short())
        }
        Event::Escalated { escalation } => format!("{actor} escalated: {}", escalation.reason),
        Event::Resumed { reason, .. } => format!("{actor} resumed: {reason}"),
        Event::Merged { merge } => format!(
            "{} merged {}, {} a green marker",
            merge.head.short(),
            if merge.by_gate { "by the gate" } else { "outside the gate" },
            if merge.covered { "under" } else { "without" },
        ),
        Event::Closed { reason, .. } => format!("{actor} closed it: {reason}"),
    })
}
