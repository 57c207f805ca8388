//! Finds the one JSON document in what a model wrote.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use git_gate_core::formats::{
    Finding, MAX_ENTRIES, MAX_NAME, RepairReport, ReviewResult, Severity, Verdict,
};
use git_gate_core::id::GateName;
use git_gate_core::key::Key;
use git_gate_core::ledger::InvalidAnswer;
use git_gate_core::{Code, FaultKind, Refusal, Result, text};
use regex::{Captures, Regex};
use serde_json::Value;

use crate::{Failure, redact};

/// A key that each kind of document has, and prose does not.
pub(crate) const RESULT_MARK: &str = "\"verdict\"";
pub(crate) const REPORT_MARK: &str = "\"schema_version\"";

/// The key of the blocker by which a reviewer says that it could not do the review.
pub(crate) fn not_reviewed(gate: &GateName) -> String {
    format!("{gate}:not-reviewed")
}

/// Judges the messages of an agent, as [`verdict`] does. A later one may only quote a PASS, so it
/// never replaces a FAIL, valid or not. An objection in prose gives way only to a last message that
/// is a result and nothing else.
pub(crate) fn verdict_of_session(
    (earlier, last): (&[String], &str),
    ended: Result<()>,
    gate: &GateName,
    blame: impl FnOnce(Refusal) -> Refusal,
) -> Result<ReviewResult, Failure> {
    let messages = || earlier.iter().map(String::as_str).chain([last]).map(without_thinking);
    let is_bare = without_thinking(last).trim_start().starts_with('{') && holds_a_result(last);
    let fields = [RESULT_MARK, "\"disposition\"", "\"answers\""];
    let mut objections = messages().filter(|it| match fields.iter().any(|key| it.contains(key)) {
        true => says_fail(it),
        // It may quote code that has a `"status": "open"` of its own.
        false => !is_bare && gives_a_failing_verdict(it),
    });
    let valid = messages().filter_map(|it| result(it, gate).ok());
    let Some(fail) = valid.filter(|it| it.verdict() == Verdict::Fail).reduce(with_blockers_of)
    else {
        return verdict(
            objections.rfind(|it| result(it, gate).is_err()).unwrap_or(last),
            ended,
            gate,
            blame,
        );
    };
    // A blocker that only an invalid FAIL has must be kept by a correction of them all.
    let all = Vec::from_iter(objections).join("\n\n");
    let is_kept = |key: &Key| fail.findings.iter().any(|it| it.blocks() && it.key == *key);
    match blockers_in(&all).keys().all(|it| is_kept(it) || fail.answer_for(it).is_some()) {
        true => Ok(fail),
        false => verdict(&all, ended, gate, blame).map(|_| fail),
    }
}

/// The later result, with the blockers of the earlier one that it does not speak of.
fn with_blockers_of(earlier: ReviewResult, mut later: ReviewResult) -> ReviewResult {
    for blocker in earlier.findings.into_iter().filter(Finding::blocks) {
        let is_raised = later.findings.iter().any(|it| it.blocks() && it.key == blocker.key);
        if !is_raised && later.answer_for(&blocker.key).is_none() {
            later.findings.push(blocker);
        }
    }
    later
}

/// Judges a reviewer's answer. `ended` says whether its run succeeded, which only a PASS needs.
/// `blame` adds to a fault of the answer where that answer can be read.
pub(crate) fn verdict(
    answer: &str,
    ended: Result<()>,
    gate: &GateName,
    blame: impl FnOnce(Refusal) -> Refusal,
) -> Result<ReviewResult, Failure> {
    let answer = without_thinking(answer);
    // A run that gave a result was not stopped by an outage, so another would end the same way.
    let ended = ended.map_err(|failed| match failed.kind {
        FaultKind::Unknown if answer.contains(RESULT_MARK) => failed.of_kind(FaultKind::Lasting),
        _ => failed,
    });
    match result(answer, gate) {
        Ok(result) if result.verdict() == Verdict::Fail => Ok(result),
        Ok(result) => ended.map(|()| result).map_err(Failure::answered),
        Err(fault) => {
            let is_a_fail = fault.code != Code::NotReviewed && says_fail(answer);
            let is_a_slip = fault.code == Code::BadResult
                && ended.is_ok()
                && document(answer, RESULT_MARK).is_ok_and(|it| it.contains(RESULT_MARK));
            let invalid = invalid(answer, &fault);
            let refusal = ended.err().unwrap_or_else(|| blame(fault));
            Err(match is_a_fail || is_a_slip {
                true => Failure::invalid(invalid, Verdict::failing_if(is_a_fail), refusal),
                false => Failure::answered(refusal),
            })
        }
    }
}

/// Reads what it can of an answer's blockers, for its correction to keep.
pub(crate) fn invalid(answer: &str, fault: &Refusal) -> InvalidAnswer {
    let answer = text::clip(&redact(answer), InvalidAnswer::LIMIT);
    let blockers = blockers_in(document(&answer, RESULT_MARK).unwrap_or(&answer));
    InvalidAnswer { answer, fault: redact(&fault.message), blockers }
}

fn blockers_in(json: &str) -> BTreeMap<Key, Severity> {
    let (json, mut blockers) = (with_usual_case(json), BTreeMap::new());
    // Each object is read by itself, since the whole may be cut off or lack a comma.
    for (at, _) in json.match_indices('{').take(4 * MAX_ENTRIES) {
        let mut values = serde_json::Deserializer::from_str(&json[at..]).into_iter::<Value>();
        let Some(Ok(finding)) = values.next() else { continue };
        let key = finding["component"].as_str().filter(|it| it.len() <= MAX_NAME).map(Key::parse);
        let blocks = finding["disposition"].as_str().is_some_and(|it| it.starts_with("block"));
        if let (true, Some(Ok(key))) = (blocks, key) {
            let severity = serde_json::from_value(finding["severity"].clone());
            let least = blockers.entry(key).or_insert(Severity::Low);
            *least = severity.unwrap_or(Severity::Low).max(*least);
        }
    }
    blockers
}

/// Whether a message holds a review result, valid or not.
pub(crate) fn holds_a_result(message: &str) -> bool {
    document(without_thinking(message), RESULT_MARK).is_ok_and(|it| it.contains(RESULT_MARK))
}

/// Whether an answer that is no valid result still objects to the change.
pub(crate) fn says_fail(answer: &str) -> bool {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i)"disposition\W{1,8}block|"status\W{1,8}open""#)
            .expect("the pattern is valid")
    });
    gives_a_failing_verdict(answer) || FIELD.is_match(answer)
}

fn gives_a_failing_verdict(answer: &str) -> bool {
    static FAIL: LazyLock<Regex> = LazyLock::new(|| {
        let named = r"(?i:\bverdict\W{1,8}(fail|reject|block|request.changes|changes.requested))";
        Regex::new(&format!(r"{named}|(?m:^[#*\s]*FAIL\b)")).expect("the pattern is valid")
    });
    FAIL.is_match(answer)
}

/// Some models think aloud before they answer. The server may have supplied the opening tag.
pub(crate) fn without_thinking(reply: &str) -> &str {
    let reply = reply.trim_start_matches('\u{feff}').trim_start();
    match reply.split_once("</think>") {
        Some((_, answer)) if reply.starts_with("<think>") => answer,
        // Here the tag may be quoted from the change, so nothing that objects is dropped.
        Some((before, answer)) if !reply.starts_with('{') && !says_fail(before) => answer,
        _ => reply,
    }
}

/// Small models write `Pass` or `High`. A parsed value would hide a key that is given twice.
fn with_usual_case(json: &str) -> String {
    static CHOICE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(verdict|status|disposition|severity)"(\s*:\s*"\w+")"#)
            .expect("the pattern is valid")
    });
    let usual = |found: &Captures<'_>| match &found[1] {
        "verdict" => format!("{RESULT_MARK}{}", found[2].to_ascii_uppercase()),
        _ => found[0].to_ascii_lowercase(),
    };
    CHOICE.replace_all(json, usual).into_owned()
}

pub(crate) fn result(reply: &str, gate: &GateName) -> Result<ReviewResult> {
    let json = document(reply, RESULT_MARK).map_err(|why| {
        let message = format!("there is no review result: {why}");
        Refusal::new(Code::BadResult, message, "`git gate schema review-result` prints the format")
    })?;
    let mut result = ReviewResult::parse(with_usual_case(json).as_bytes(), gate)?;
    for finding in &mut result.findings {
        finding.title = redact(&finding.title);
        finding.explanation = redact(&finding.explanation);
        // With the secret hidden it would be another test, so the finding does without.
        if finding.reproduction.take_if(|test| redact(&test.content) != test.content).is_some() {
            finding.explanation += "\n\nIts test was not kept or run: it holds a secret, or a value from a copied file.";
        }
    }
    let reasons = result.answers.iter_mut().flatten().map(|answer| &mut answer.reason);
    reasons.chain(&mut result.summary).for_each(|text| *text = redact(text));
    result.checks.iter_mut().for_each(|check| check.name = redact(&check.name));

    // No repair can fix this, so it must not cost a cycle.
    let excuse = Key::parse(&not_reviewed(gate))?;
    let blockers: Vec<&Finding> = result.findings.iter().filter(|it| it.blocks()).collect();
    if let [only] = blockers[..]
        && only.key == excuse
        && result.open_answers().next().is_none()
    {
        let why = text::clip(&text::line(&only.explanation), 400);
        let message = format!("the reviewer could not do the review: {why}");
        return Err(Refusal::new(Code::NotReviewed, message, "fix what it names"));
    }
    Ok(result)
}

pub(crate) fn report(reply: &str) -> Result<RepairReport> {
    let json = document(reply, REPORT_MARK).map_err(|why| {
        let message = format!("there is no repair report: {why}");
        Refusal::new(Code::BadReport, message, "`git gate schema repair-report` prints the format")
    })?;
    let mut report = RepairReport::parse(json.as_bytes())?;
    for finding in &mut report.findings {
        for text in [&mut finding.root_cause, &mut finding.change, &mut finding.verification] {
            *text = redact(text);
        }
    }
    Ok(report)
}

/// The whole reply, or the one fenced block that holds `mark`.
///
/// A reply may quote a verdict that the change planted, so `mark` anywhere else is ambiguous.
fn document<'a>(reply: &'a str, mark: &str) -> Result<&'a str, &'static str> {
    let reply = text::without_bom(reply).trim();
    if reply.is_empty() {
        return Err("the answer is empty");
    }
    if reply.starts_with('{') {
        return Ok(reply);
    }
    let block = fenced(reply).find(|block| block.contains(mark));
    let block =
        block.ok_or("the answer is neither JSON nor prose with the JSON in a fenced block")?;
    // A second one may have been cut off before it came to `mark`.
    let rival = |key: &str| reply.matches(key).count() > block.matches(key).count();
    if [mark, "\"findings\""].into_iter().any(rival) {
        return Err("the answer is ambiguous, since it holds more than one");
    }
    Ok(block)
}

/// The contents of each closed fence.
fn fenced(text: &str) -> impl Iterator<Item = &str> {
    let mut end = 0;
    let mut opened = None;
    text.split_inclusive('\n').filter_map(move |line| {
        let start = end;
        end += line.len();
        let label = line.trim().strip_prefix("```")?.trim_start_matches('`');
        match opened {
            None if !label.contains('`') => opened = Some(end),
            Some(_) if label.is_empty() => return opened.take().map(|from| &text[from..start]),
            _ => {}
        }
        None
    })
}
