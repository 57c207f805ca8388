//! Every error code. Scripts branch on these, so a released code keeps its name.

use std::fmt;

macro_rules! codes {
    ($($variant:ident $name:literal $meaning:literal,)*) => {
        /// What kind of refusal it is.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
        pub enum Code {
            $(#[doc = $meaning] #[serde(rename = $name)] $variant,)*
        }

        impl Code {
            /// Each code's name, and what it means.
            pub const ALL: &[(&str, &str)] = &[$(($name, $meaning),)*];
        }
    };
}

impl Code {
    pub fn as_str(self) -> &'static str {
        Self::ALL[self as usize].0
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

codes! {
    AmbiguousChange "ambiguous-change" "The branch has several open pull requests",
    ApiBusy "api-busy" "The model's API is rate limited or overloaded",
    ApiFailed "api-failed" "The model's API answered with a server error",
    ApiKeyMissing "api-key-missing" "The variable for the API key is unset or not usable",
    ApiKeyRefused "api-key-refused" "The model's API refused the key",
    ApiOutcomeUnknown "api-outcome-unknown" "The request was sent, and no answer came back",
    ApiRefused "api-refused" "The model's API refused the request",
    ApiUnreachable "api-unreachable" "The model's API cannot be reached",
    AttestationMissing "attestation-missing" "The merge needs `--evidence` or `--approval`",
    BadChange "bad-change" "The argument names no pull request or branch",
    BadCiEvidence "bad-ci-evidence" "The CI evidence file is not valid",
    BadDecision "bad-decision" "The security decision file is not valid",
    BadDiff "bad-diff" "The saved diff cannot be read",
    BadFacts "bad-facts" "The pull request facts that a verb passed on cannot be read",
    BadHookInput "bad-hook-input" "A hook was called with input that it cannot read",
    BadKey "bad-key" "The component key is not valid",
    BadName "bad-name" "A branch, gate, commit or other name is not valid",
    BadPlan "bad-plan" "The plan file is empty",
    BadPolicy "bad-policy" "The policy is not valid",
    BadReason "bad-reason" "The reason is blank or too long",
    BadReport "bad-report" "The repair report is not valid",
    BadRequest "bad-request" "The saved API request is not valid",
    BadResult "bad-result" "The review result is not valid",
    BadSarif "bad-sarif" "A tool's SARIF output is not valid",
    BadSettings "bad-settings" "An agent's settings file cannot be edited",
    BadVerb "bad-verb" "A verb's file is not valid",
    BranchMoved "branch-moved" "A branch moved while it was being updated",
    Cancelled "cancelled" "The verb was cancelled",
    ChangeMoved "change-moved" "The pull request changed after it was shown",
    CheckoutInTheWay "checkout-in-the-way" "A checkout keeps a branch from being updated",
    CiClaimUnproven "ci-claim-unproven" "A review cites a CI check that did not succeed",
    CiEvidenceMissing "ci-evidence-missing" "A review cites CI, and there is no CI evidence",
    ConfirmationNeeded "confirmation-needed" "A person's decision needs a terminal or `--yes`",
    DamagedLedger "damaged-ledger" "A ledger cannot be read",
    Declined "declined" "The question was answered with no",
    DemoFailed "demo-failed" "The demo did not end as it should",
    DesktopRoute "desktop-route" "The gate is reviewed from outside",
    DiffTooLarge "diff-too-large" "The diff is larger than the limit",
    EmptyDiff "empty-diff" "The change has no diff against its base",
    EvidenceMissing "evidence-missing" "A hook stopped a merge that needs evidence or approvals",
    ForgeFailed "forge-failed" "The forge or its client reported an error",
    ForgeLogin "forge-login" "The forge's client is not logged in",
    ForkUntrusted "fork-untrusted" "A fork's code would run without `--trust-fork`",
    GateMissing "gate-missing" "The repaired round lacks a verdict",
    GitFailed "git-failed" "A git command failed",
    GitTooOld "git-too-old" "git is too old",
    HeadMismatch "head-mismatch" "The forge and the remote disagree on the head",
    HookInTheWay "hook-in-the-way" "Another hook is installed in that place",
    HookSkipped "hook-skipped" "An agent's push would skip the pre-push hook",
    InsideAGate "inside-a-gate" "A reviewer or an implementer tried a person's decision",
    Interrupted "interrupted" "The run was interrupted",
    Io "io" "A file or the system gave an error",
    LedgerChanged "ledger-changed" "Another run changed the ledger meanwhile",
    MergeBypass "merge-bypass" "An agent's merge would happen later, or past the forge's rules",
    MergeFailed "merge-failed" "The forge does not show the merge that it accepted",
    MergeForbidden "merge-forbidden" "The policy forbids this merge",
    MergeHeld "merge-held" "The forge's own rules hold the merge back",
    MergeUnknown "merge-unknown" "The outcome of the merge cannot be read",
    MissingVariable "missing-variable" "A transition needs a variable that was not given",
    NewerFormat "newer-format" "A later version of git-gate wrote this data",
    NewerLedger "newer-ledger" "A later version of git-gate wrote this ledger",
    NoBase "no-base" "The base branch does not exist",
    NoChange "no-change" "No change was named, and HEAD is on none",
    NoCheckout "no-checkout" "The command needs a working tree",
    NoForge "no-forge" "The command needs a forge, and no remote names one",
    NoHome "no-home" "HOME is not set",
    NoImplementer "no-implementer" "`--repair` needs an implementer in the policy",
    NoLedger "no-ledger" "The change has never been gated",
    NoPullRequest "no-pull-request" "The branch has no pull request",
    NoRedesignOwed "no-redesign-owed" "No blocker needs a design review",
    NoRemote "no-remote" "The repository has no remote",
    NoRepository "no-repository" "The folder is not in a git repository",
    NoRole "no-role" "The policy has no such role",
    NoSuchBlocker "no-such-blocker" "No open blocker has that key",
    NoTransition "no-transition" "The policy has no such transition",
    NotARepair "not-a-repair" "The commit changes nothing since the review",
    NotAnApiRoute "not-an-api-route" "The gate's reviewer is not a model API",
    NotClear "not-clear" "The pushed commit has not cleared its review",
    NotGreen "not-green" "The change is not green",
    NotOwed "not-owed" "This round does not need that gate's verdict",
    NotReviewed "not-reviewed" "The reviewer said that it could not review",
    NothingToMerge "nothing-to-merge" "The work is on the base already",
    OtherRepository "other-repository" "The pull request is in another repository",
    OtherResult "other-result" "The result differs from the one that completed the permit",
    PathMissing "path-missing" "The tree that would land lacks the `--verify-path`",
    PermitCompleted "permit-completed" "The permit has a result already",
    PermitNotCompleted "permit-not-completed" "The permit has no result yet",
    PermitSpent "permit-spent" "The permit was used or cancelled",
    PermitStarted "permit-started" "A run holds the permit",
    PersonOnly "person-only" "An agent tried a person's decision",
    PlanJudged "plan-judged" "This plan has had its design review",
    PolicyExists "policy-exists" "There is a policy already",
    PolicyNotOnDefaultBranch "policy-not-on-default-branch" "The policy is not committed to the default branch",
    PrClosed "pr-closed" "The pull request is closed",
    ProgramMissing "program-missing" "A program is not installed",
    ProtectedBranch "protected-branch" "The push would change a protected branch without the gate",
    RemoteFailed "remote-failed" "A fetch or a push failed",
    RepairFailed "repair-failed" "The implementer's work was not accepted",
    RepairUndelivered "repair-undelivered" "The repair is saved, and could not be put on the branch",
    ReportMismatch "report-mismatch" "The repair report does not match the open blockers",
    ReviewerFailed "reviewer-failed" "A reviewer or a tool ended with no result",
    ReviewerTimedOut "reviewer-timed-out" "A reviewer ran past its time limit",
    RunAlive "run-alive" "That run is still going",
    RunIdUsed "run-id-used" "Another request has that run id",
    SameHead "same-head" "The head has not moved",
    SetupFailed "setup-failed" "A `setup` command failed",
    SigningFailed "signing-failed" "The clearance cannot be signed",
    StepFailed "step-failed" "A verb's step failed",
    StepOutput "step-output" "A verb's step printed too much",
    SyncDamaged "sync-damaged" "What another clone sent cannot be read",
    SyncForged "sync-forged" "A clearance's signature does not match it",
    SyncRewritten "sync-rewritten" "Another clone's history was rewritten",
    TooLarge "too-large" "A file or an answer is larger than its limit",
    UncheckedCommand "unchecked-command" "The agent hook could not check the command",
    UncheckedMerge "unchecked-merge" "The agent hook cannot tell what would be merged",
    UnknownBranch "unknown-branch" "There is no such branch",
    UnknownCommit "unknown-commit" "This clone has no such commit",
    UnknownDialect "unknown-dialect" "The version of darkmux is not known",
    UnknownGate "unknown-gate" "The policy has no such gate",
    UnknownPermit "unknown-permit" "The ledger has no such permit",
    UnknownPr "unknown-pr" "There is no such pull request",
    UnknownRun "unknown-run" "No permit waits for that run",
    UnknownVerb "unknown-verb" "There is no such verb",
    UnknownVerification "unknown-verification" "The policy has no such verification",
    UnreadableCommand "unreadable-command" "The agent hook cannot parse the command",
    UnrelatedHistories "unrelated-histories" "The change and its base share no commit",
    UntrustedReviewer "untrusted-reviewer" "A gate's command names a file that the change edits",
    Usage "usage" "The command line is not valid",
    VerbNotAllowed "verb-not-allowed" "The verb is not on the allowlist",
    VersionTooOld "version-too-old" "The policy needs a later version of git-gate",
    WorktreeChanged "worktree-changed" "A reviewer changed its worktree",
    WorktreeInUse "worktree-in-use" "The worktree holds work that is nowhere else",
    WrongBase "wrong-base" "The pull request has another base",
    WrongGate "wrong-gate" "The result is for another gate",
    WrongHead "wrong-head" "The change is at another head",
    WrongState "wrong-state" "The command does not apply in this state",
}
