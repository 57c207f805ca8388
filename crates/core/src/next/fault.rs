//! A task that gave no result, and when it is tried again.

use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Goal, Next, Until, Why};
use crate::{Code, FaultKind, Refusal};

/// Without `--wait`: the pauses before the second and the third try.
const SHORT_PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(3)];

/// Without `--wait`, a service that asks for a longer pause is not tried again.
const SHORT_WAIT: Duration = Duration::from_secs(5);

const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// Without `--wait`: for a forge to show a push.
const PUSH_TIME: Duration = Duration::from_secs(20);

/// How often a failure of unknown kind is taken for an outage. The pauses add up to 100 seconds.
const UNKNOWN_TRIES: u32 = 5;

/// A task that ended with no result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Fault {
    /// Empty if it was the gate's own work.
    pub task: String,
    #[serde(flatten)]
    pub refusal: Refusal,
}

/// Faults that have followed each other, with no success between them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Streak {
    pub last: Fault,
    tries: u32,
    /// Those of the tries whose fault was of unknown kind.
    unknown: u32,
    began: Timestamp,
    at: Timestamp,
}

/// The pause after this many tries: a second, and then half as long again each time.
pub fn pause(tries: u32, longest: Duration) -> Duration {
    Duration::from_secs(1).mul_f64(1.5f64.powi(tries.clamp(1, 30) as i32 - 1)).min(longest)
}

impl Fault {
    pub fn new(task: impl ToString, refusal: Refusal) -> Self {
        Self { task: task.to_string(), refusal }
    }

    /// A review that gave no result may have been paid for, so only `--wait` pays for another. After
    /// a request of unknown outcome it does so once, and the next try first reconciles that request.
    #[must_use]
    pub fn of_a_review(mut self, goal: &Goal, has_reconciled: &mut bool) -> Self {
        let Refusal { code, kind, .. } = &mut self.refusal;
        if goal.deadline.is_none() && *kind == FaultKind::Unknown {
            *kind = FaultKind::Lasting;
        } else if goal.deadline.is_some()
            && *code == Code::ApiOutcomeUnknown
            && !std::mem::replace(has_reconciled, true)
        {
            *kind = FaultKind::Passing(None);
        }
        self
    }
}

impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Self {
        Self::new("", refusal)
    }
}

impl Streak {
    pub fn after(earlier: Option<&Self>, last: Fault, now: Timestamp) -> Self {
        let (tries, unknown) = earlier.map_or((0, 0), |it| (it.tries, it.unknown));
        let unknown = unknown + u32::from(last.refusal.kind == FaultKind::Unknown);
        Self { last, tries: tries + 1, unknown, began: earlier.map_or(now, |it| it.began), at: now }
    }

    /// `None` once the pause is over.
    pub fn next(&self, goal: &Goal, now: Timestamp) -> Option<Next> {
        match self.retry_at(goal) {
            None => Some(Next::Stopped(Why::Fault(self.last.clone()))),
            Some(at) => (now < at).then(|| Next::Wait(Until::Time(at, self.last.clone()))),
        }
    }

    /// `None` if the task is not tried again.
    pub fn retry_at(&self, goal: &Goal) -> Option<Timestamp> {
        let goes_on = goal.batches || goal.deadline.is_some();
        let (asked, steps) = match self.last.refusal.kind {
            FaultKind::Lasting => return None,
            // Whoever runs one change once is told, and decides.
            _ if self.last.refusal.code == Code::LedgerChanged && !goes_on => return None,
            _ if self.last.refusal.code == Code::TimedOut && goal.deadline.is_none() => {
                return None;
            }
            FaultKind::Unknown if self.unknown > UNKNOWN_TRIES => return None,
            // It may well be lasting, and each try may cost something.
            FaultKind::Unknown => (None, 2 * self.unknown + 1),
            FaultKind::Passing(asked) => (asked, self.tries),
        };
        let asked = asked.unwrap_or(self.at);
        let for_a_push =
            (self.last.refusal.code == Code::HeadMismatch).then(|| self.began + PUSH_TIME);
        let waited = goal
            .deadline
            .max(for_a_push)
            .filter(|deadline| self.at < *deadline && asked <= *deadline);
        match waited {
            Some(deadline) => {
                Some((self.at + pause(steps, LONGEST_PAUSE)).min(deadline).max(asked))
            }
            None => {
                let at = (self.at + *SHORT_PAUSES.get(self.tries as usize - 1)?).max(asked);
                (at <= self.at + SHORT_WAIT).then_some(at)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn faults_of_any_mix_end_by_the_deadline_or_after_three_tries(
            are_passing in vec(any::<bool>(), 1..5), wait in proptest::option::of(0..2000u64),
        ) {
            let mut now = Timestamp::UNIX_EPOCH;
            let deadline = wait.map(|it| now + Duration::from_secs(it));
            let (goal, mut streak) = (Goal { deadline, ..Goal::default() }, None);
            for is_passing in are_passing.into_iter().cycle() {
                let kind = if is_passing { FaultKind::Passing(None) } else { FaultKind::Unknown };
                let fault = Refusal::new(Code::Io, "", "").of_kind(kind).into();
                let streak = streak.insert(Streak::after(streak.as_ref(), fault, now));
                let Some(at) = streak.retry_at(&goal) else { break };
                assert!(now < at && streak.unknown <= UNKNOWN_TRIES);
                assert!(streak.tries < 3 || deadline.is_some_and(|end| at <= end));
                now = at;
            }
        }
    }
}
