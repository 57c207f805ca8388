//! Turns a linter's SARIF into the findings that the change caused.

mod added;
mod baseline;
mod found;
mod log;
mod place;

use git_gate_core::formats::{Disposition, Location, ReviewResult, Severity, Verdict};
use git_gate_core::id::Digest;
use git_gate_core::policy::Level;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::files;

use self::added::{Added, Spot};
use self::baseline::{Baseline, Summary};
use self::found::LinterResult;
use self::log::Log;
use self::place::Checkout;
use crate::AgentJob;
use crate::program::Ran;
use crate::script::Script;
use crate::tally::{self, Hit, Tally};

pub(crate) struct Linter<'a> {
    pub command: &'a str,
    pub block_on: Level,
    /// Runs the command again, for the merge base.
    pub run: &'a dyn Fn(AgentJob<'_>) -> Result<Ran>,
}

impl Linter<'_> {
    pub fn review(&self, ran: &Ran, job: AgentJob<'_>) -> Result<ReviewResult> {
        let (log, added) = (read_log(ran)?, Added::new(job.head_diff));
        let all = self.findings(&log, job)?;
        let mut tally = Tally::new(job.gate);
        let mut elsewhere = vec![];
        for (index, found) in all.iter().enumerate() {
            match added.find(found) {
                Some(spot) => self.count(&mut tally, found, spot, ""),
                None => elsewhere.push(index),
            }
        }
        let new_beside = |baseline: &Baseline| {
            let mut new = baseline.new_among(&all, &added);
            new.retain(|index| elsewhere.binary_search(index).is_ok());
            new.sort_unstable();
            new
        };
        let new =
            if elsewhere.is_empty() { Ok(vec![]) } else { self.compare(&log, job, new_beside) };
        match new {
            Ok(new) => {
                let note = "\nThe change does not add this line, but the merge base does not have \
                            this finding.";
                for found in new.into_iter().map(|index| &all[index]) {
                    self.count(&mut tally, found, Spot::of(found), note);
                }
            }
            // Another try may go better, so there is no verdict.
            Err(why) if !fails_again(&why) => return Err(on_merge_base(why)),
            // The change may be the one that fixes the tool's settings.
            Err(why) => {
                let note = "\nIt may be old: the tool gave no result on the merge base.";
                for found in elsewhere.iter().map(|index| &all[*index]) {
                    let mut paths = found.places.iter().flat_map(|place| &place.paths);
                    if paths.any(|path| added.old_name(path).is_some()) {
                        self.count(&mut tally, found, Spot::of(found), note);
                    }
                }
                tally.add(not_compared(&why));
            }
        }
        let result = tally.finish()?;
        // A tool that gave up at an old error has not checked the change.
        if result.verdict() == Verdict::Pass && log.has_errors() && ran.exit_code()? > 1 {
            return Err(ran.failure_saying("its SARIF reports an error that may have stopped it"));
        }
        Ok(result)
    }

    fn findings<'log>(&self, log: &'log Log, job: AgentJob<'_>) -> Result<Vec<LinterResult<'log>>> {
        let (paths, script) = (job.repository.paths_in(job.head)?, Script::new(self.command));
        Ok(found::read(log, &mut Checkout::new(job.worktree, &paths, &script)))
    }

    /// Gives `new_beside` the merge base's findings, from the cache if it can.
    fn compare(
        &self,
        log: &Log,
        job: AgentJob<'_>,
        new_beside: impl Fn(&Baseline) -> Vec<usize>,
    ) -> Result<Vec<usize>> {
        let versions: Vec<_> = log.runs.iter().map(log::Run::tool_version).collect();
        let key = Digest::of_json(&(job.merge_base, &job.policy.digest, self.command, versions));
        let file = job.repository.baselines_dir().join(format!("{key}.json"));
        let made_for = Digest::of_parts(job.head_diff.paths());
        if let Some(cached) = Baseline::load(&file) {
            let new = new_beside(&cached);
            if new.is_empty() || cached.made_for == made_for {
                return Ok(new);
            }
        }
        let (worktree, scratch) =
            (job.repository.base_worktree(job.gate)?, job.scratch.join("base"));
        files::create_dir(&scratch)?;
        // With the two commits swapped, a command that checks the files between them checks the
        // same files.
        let (head, merge_base) = (job.merge_base, job.head);
        let job = AgentJob { head, merge_base, worktree: &worktree, scratch: &scratch, ..job };
        let log = read_log(&(self.run)(job)?)?;
        let findings = self.findings(&log, job)?.iter().map(Summary::of).collect();
        let baseline = Baseline { made_for, findings };
        baseline.save(&file)?;
        Ok(new_beside(&baseline))
    }

    fn count(&self, tally: &mut Tally<'_>, found: &LinterResult<'_>, spot: Spot<'_>, note: &str) {
        let blocks = found.level >= self.block_on;
        let disposition = if blocks { Disposition::Blocking } else { Disposition::Advisory };
        tally.add_with(disposition, || hit(found, spot, disposition, note));
    }
}

fn read_log(ran: &Ran) -> Result<Log> {
    // Most linters exit with 1 or so when they find something. Above 128, a shell reports a crash.
    let code = ran.exit_code()?;
    match Log::parse(&ran.output) {
        Ok(log) if code == 0 || (code < 128 && (log.has_results() || log.has_errors())) => Ok(log),
        Ok(_) if code < 128 => Err(ran.failure_saying("its SARIF has no result to explain that")),
        Err(why) if code == 0 || ran.last_lines(1).ends_with('}') => Err(ran.blame(why)),
        _ => Err(ran.failure()),
    }
}

/// Whether the fault is likely to lie in the merge base's files, and not in this machine.
fn fails_again(why: &Refusal) -> bool {
    matches!(
        why.code,
        Code::ReviewerFailed | Code::BadSarif | Code::SetupFailed | Code::ProgramMissing
    )
}

fn on_merge_base(why: Refusal) -> Refusal {
    Refusal { message: format!("on the merge base, {}", why.message), ..why }
}

fn hit(found: &LinterResult<'_>, spot: Spot<'_>, disposition: Disposition, note: &str) -> Hit {
    let LinterResult { tool, rule, message, .. } = found;
    let first_line = message.lines().next().unwrap_or_default();
    let name = spot.path.or(spot.place.map(|place| place.written.as_str()));
    let title = match name {
        Some(name) if found.is_error => format!("{tool} could not check {name}: {first_line}"),
        _ => format!("{rule}: {first_line}"),
    };
    let (title, file) = match spot.place.filter(|_| spot.path.is_none()) {
        Some(place) if place.paths.len() > 1 => (
            format!("{title} (the path {} is ambiguous)", place.written),
            format!(
                "\nThe path {} is ambiguous: it fits {}. Have the tool print paths from the \
                 repository's root, or start its command with `cd FOLDER &&`.",
                place.written,
                text::list(&place.paths)
            ),
        ),
        Some(place) => (title, format!("\nIt is in {}, outside the repository.", place.written)),
        None => (title, String::new()),
    };
    let at = spot.line.map(|number| format!(" on line {number}")).unwrap_or_default();
    let help = found.help.map(|uri| format!("\nSee {uri}")).unwrap_or_default();
    let path = spot.path.filter(|path| !path.is_empty());
    Hit {
        place: path.map(|path| Location { path: path.to_owned(), line: spot.line }),
        symbol: tally::symbol(rule, spot.text.unwrap_or(message.as_bytes())),
        disposition,
        severity: match found.level {
            Level::Error => Severity::High,
            Level::Warning => Severity::Medium,
            Level::Note | Level::None => Severity::Low,
        },
        title,
        explanation: format!("{tool}{at}: {message}{file}{note}{help}"),
    }
}

fn not_compared(why: &Refusal) -> Hit {
    Hit {
        place: None,
        symbol: "not-compared".to_owned(),
        disposition: Disposition::Advisory,
        severity: Severity::Medium,
        title: "The tool gave no result on the merge base".to_owned(),
        explanation: format!(
            "Every finding in a changed file counts, and none in another file does. The cause: {}",
            why.message
        ),
    }
}

fn invalid(why: impl std::fmt::Display) -> Refusal {
    Refusal::new(
        Code::BadSarif,
        format!("the SARIF is not valid: {}", text::clip(&text::line(&why.to_string()), 500)),
        "have the tool print SARIF 2.1.0, and nothing else, on standard output",
    )
}
