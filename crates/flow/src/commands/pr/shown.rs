//! Reads back the facts that a dialog showed, so that an act is about those and no others.

use std::str::FromStr;

use git_gate_core::id::{ChangeId, CommitId, PrNumber};
use git_gate_core::{Code, Refusal, Result};

use super::{Subject, facts};
use crate::{Project, Request};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShownPull {
    change: ChangeId,
    pr: String,
    head: CommitId,
    url: String,
    pub reason: Option<String>,
}

impl ShownPull {
    /// The change as it is now, if that is still what was shown.
    pub fn subject(&self, project: &Project) -> Result<Subject> {
        let subject = Subject::of(project, Some(self.change.clone()))?;
        let now = [facts::pr_line(&subject), facts::url_line(&subject)];
        match [&self.pr, &self.url].into_iter().zip(now).find(|(shown, now)| *shown != now) {
            None => subject.at(&self.head),
            Some((shown, now)) => Err(Refusal::new(
                Code::ChangeMoved,
                format!("the dialog showed `{shown}`, and it is now `{now}`"),
                "run the verb again, to decide on what is there now",
            )),
        }
    }

    /// The request, for what was shown and nothing else.
    pub fn pin<'a>(&self, request: Request<'a>) -> Result<Request<'a>> {
        self.subject(&request.project()?)?;
        Ok(Request {
            change: Some(argument(&self.change)),
            head: Some(self.head.clone()),
            ..request
        })
    }

    /// As [`Self::pin`], for a use case that asks no forge, and so needs the ledger's own name.
    pub fn pin_ledger<'a>(&self, request: Request<'a>) -> Result<Request<'a>> {
        let project = request.project()?;
        let ledger = self.subject(&project)?.ledger(&project)?;
        let change = ledger.as_ref().map_or(&self.change, |ledger| ledger.change());
        Ok(Request { change: Some(argument(change)), ..request })
    }
}

fn argument(change: &ChangeId) -> String {
    match change {
        ChangeId::Pr(number) => number.to_string(),
        ChangeId::Branch(branch) => branch.to_ref(),
    }
}

impl FromStr for ShownPull {
    type Err = Refusal;

    fn from_str(facts: &str) -> Result<Self> {
        let values = |name: &'static str| {
            facts.lines().filter_map(move |line| line.strip_prefix(name)?.strip_prefix(": "))
        };
        let one = |name| match values(name).collect::<Vec<_>>()[..] {
            [value] => Ok(value),
            _ => Err(unreadable(name)),
        };
        let pr = one("pr")?;
        Ok(Self {
            change: change(pr).ok_or_else(|| unreadable("pr"))?,
            pr: pr.to_owned(),
            head: one("head")?.parse().map_err(|_| unreadable("head"))?,
            url: one("url")?.to_owned(),
            reason: values("reason").next().map(str::to_owned),
        })
    }
}

fn change(pr_line: &str) -> Option<ChangeId> {
    if let Some(rest) = pr_line.strip_prefix(facts::ONLY_A_BRANCH) {
        return rest.split_once(' ')?.0.parse().ok().map(ChangeId::Branch);
    }
    let number = pr_line.strip_prefix('#')?.split_once(' ')?.0;
    number.parse().ok().map(PrNumber).map(ChangeId::Pr)
}

fn unreadable(name: &str) -> Refusal {
    Refusal::new(
        Code::BadFacts,
        format!("the facts that were shown need exactly one readable `{name}:` line"),
        "pass --shown what `git gate pr info` printed, unchanged",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_doubled_or_shortened_fact_is_never_taken_for_the_current_change() {
        let head = "ab".repeat(20);
        let facts = format!("ci: SUCCESS\npr: #7 topic -> main\nhead: {head}\nurl: u\n");
        assert_eq!(facts.parse::<ShownPull>().unwrap().change, ChangeId::Pr(PrNumber(7)));
        for bad in [
            String::new(),
            facts.replace("pr: ", "review: pr: "),
            facts.replace("#7", "#"),
            facts.replace(&head, "abababa"),
            facts.replace("head", "tip"),
            format!("{facts}pr: #8 other -> main\n"),
        ] {
            assert_eq!(bad.parse::<ShownPull>().unwrap_err().code.as_str(), "bad-facts", "{bad}");
        }
    }
}
