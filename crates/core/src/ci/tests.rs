use proptest::prelude::*;

use super::*;

fn attempt(name: &str, order: u64, conclusion: Option<&str>) -> CiAttempt {
    let conclusion = conclusion.map(str::to_owned);
    CiAttempt {
        name: name.to_owned(),
        source: "ci".to_owned(),
        order,
        conclusion,
        ..CiAttempt::default()
    }
}

fn status(attempts: &[CiAttempt], required: &[&str]) -> Status {
    let required: Vec<_> = required.iter().map(|name| name.to_string()).collect();
    Ci::judge(attempts, &required, false).status
}

#[test]
fn only_listed_conclusions_pass() {
    for good in ["SUCCESS", "skipped", "NEUTRAL"] {
        assert_eq!(status(&[attempt("a", 1, Some(good))], &[]), Status::Success);
    }
    for bad in ["FAILURE", "CANCELLED", "STALE", "STARTUP_FAILURE", "warning", "", "NEW"] {
        assert_eq!(status(&[attempt("a", 1, Some(bad))], &[]), Status::Failure);
    }
}

#[test]
fn the_newest_attempt_decides_whatever_the_order_of_the_list() {
    let old_pass = attempt("a", 1, Some("SUCCESS"));
    assert_eq!(status(&[attempt("a", 2, None), old_pass], &[]), Status::Pending);
    let old_failure = attempt("a", 1, Some("FAILURE"));
    assert_eq!(status(&[attempt("a", 2, Some("SUCCESS")), old_failure], &[]), Status::Success);
}

#[test]
fn a_skip_replaces_no_failure_and_no_cancellation() {
    for red in ["FAILURE", "CANCELLED"] {
        let mut job = vec![attempt("a", 1, Some(red)), attempt("a", 2, None)];
        assert_eq!(status(&job, &[]), Status::Pending);
        job.push(attempt("a", 3, Some("skipped")));
        assert_eq!(status(&job, &[]), Status::Failure);
        assert_eq!(failures(&job, &["a".into()]), [&job[0]]);
        job.extend([attempt("a", 4, Some("SUCCESS")), attempt("a", 5, Some("SKIPPED"))]);
        assert_eq!(status(&job, &[]), Status::Success);
    }
    assert_eq!(
        status(&[attempt("a", 1, None), attempt("a", 2, Some("skipped"))], &[]),
        Status::Success
    );
}

#[test]
fn a_cancelled_matrix_job_is_replaced_by_a_later_run_of_its_jobs() {
    let job = |name, run, ended| CiAttempt { run: Some(run), ..attempt(name, run, Some(ended)) };
    for name in ["test (${{ matrix.os }})", "test"] {
        let after =
            |ended, later| status(&[job(name, 1, ended), job("lint", 2, "SUCCESS"), later], &[]);
        assert_eq!(after("CANCELLED", job("test (linux)", 2, "SUCCESS")), Status::Success);
        assert_eq!(after("FAILURE", job("test (linux)", 2, "SUCCESS")), Status::Failure);
        for later in [
            job("test (linux)", 2, "FAILURE"),
            job("test (linux)", 2, "SKIPPED"),
            job("test (linux)", 1, "SUCCESS"),
            job(name, 2, "SKIPPED"),
            CiAttempt { source: "nightly".into(), ..job("test (linux)", 2, "SUCCESS") },
        ] {
            assert_eq!(after("CANCELLED", later), Status::Failure);
        }
    }
}

#[test]
fn a_namesake_in_another_workflow_hides_no_failure() {
    let other = CiAttempt { source: "nightly".to_owned(), ..attempt("a", 2, Some("SUCCESS")) };
    assert_eq!(status(&[attempt("a", 1, Some("FAILURE")), other], &["a"]), Status::Failure);
}

#[test]
fn required_checks_must_be_present_and_others_do_not_count() {
    let reported = [attempt("a", 1, Some("SUCCESS")), attempt("b", 2, Some("FAILURE"))];
    assert_eq!(status(&reported, &["a"]), Status::Success);
    assert_eq!(status(&reported, &["a", "c"]), Status::Pending);
}

#[test]
fn no_checks_is_not_green_and_our_own_status_is_no_check() {
    assert_eq!(status(&[attempt(OWN_STATUS, 1, Some("SUCCESS"))], &[]), Status::NoChecks);
    assert_eq!(status(&[attempt("a", 1, Some("FAILURE"))], &[OWN_STATUS]), Status::Failure);
    assert!(Ci::not_required().is_green());
    assert!(!Ci::judge(&[attempt("a", 1, Some("FAILURE"))], &[], true).is_green());
}

fn job(name: &str, run: u64, order: u64, conclusion: Option<&str>) -> CiAttempt {
    CiAttempt { run: Some(run), ..attempt(name, order, conclusion) }
}

fn workflow(run: u64, conclusion: Option<&str>) -> CiAttempt {
    CiAttempt { is_workflow: true, ..job("workflow CI", run, run, conclusion) }
}

#[test]
fn a_workflow_counts_only_where_its_jobs_do_not_show_its_result() {
    let lint = CiAttempt { source: "lint".into(), ..attempt("lint", 1, Some("SUCCESS")) };
    for red in ["FAILURE", "CANCELLED"] {
        let without_jobs = [lint.clone(), workflow(1, Some(red))];
        assert_eq!(Ci::judge(&without_jobs, &[], false).failed, ["workflow CI"]);
        let with_a_job = [job("test", 1, 1, Some(red)), workflow(1, Some(red))];
        assert_eq!(Ci::judge(&with_a_job, &[], false).failed, ["test"]);
    }
    assert_eq!(status(&[workflow(1, Some("SUCCESS"))], &[]), Status::NoChecks);
    let run_again = [lint, workflow(1, Some("CANCELLED")), workflow(2, Some("SUCCESS"))];
    assert_eq!(Ci::judge(&run_again, &[], false).to_string(), "SUCCESS (1 check)");
    let passed = [job("test", 1, 1, Some("SUCCESS")), workflow(1, Some("SUCCESS"))];
    let then = |ended| status(&[&passed[..], &[workflow(2, ended)]].concat(), &[]);
    assert_eq!(then(Some("CANCELLED")), Status::Success);
    assert_eq!(then(Some("STARTUP_FAILURE")), Status::Failure);
}

#[test]
fn a_passing_job_hides_no_other_of_its_name_in_the_same_run() {
    let legs = |first, ended| {
        [job("test", 1, 1, first), job("test", 1, 2, Some("SUCCESS")), workflow(1, ended)]
    };
    for required in [&[][..], &["test"]] {
        assert_eq!(status(&legs(None, None), required), Status::Pending);
        assert_eq!(status(&legs(Some("FAILURE"), None), required), Status::Failure);
        assert_eq!(status(&legs(Some("FAILURE"), Some("FAILURE")), required), Status::Failure);
    }
    let red = legs(Some("FAILURE"), Some("FAILURE"));
    assert_eq!(failures(&red, &["test".into()]), [&red[0]]);
}

#[test]
fn a_required_job_that_has_not_run_is_held_by_what_may_have_kept_it_from_running() {
    let on_a_draft = [job("test", 1, 1, Some("SKIPPED")), workflow(1, Some("SKIPPED"))];
    let then = |later: &[CiAttempt]| status(&[&on_a_draft, later].concat(), &["test"]);
    assert_eq!(then(&[]), Status::Success);
    assert_eq!(then(&[job("build", 2, 2, None), workflow(2, None)]), Status::Pending);
    let failed = [job("build", 2, 2, Some("FAILURE")), workflow(2, Some("FAILURE"))];
    let with_test = |ended| then(&[&failed[..], &[job("test", 2, 3, Some(ended))]].concat());
    assert_eq!(with_test("SKIPPED"), Status::Failure);
    assert_eq!(with_test("SUCCESS"), Status::Success);
    let on_a_label = [job("test", 3, 4, Some("SKIPPED")), workflow(3, Some("SUCCESS"))];
    let red = Ci::judge(&[&failed[..], &on_a_label].concat(), &["test".into()], false);
    assert_eq!(red.failed, ["build"]);
    assert_eq!(then(&[&[workflow(2, None)], &on_a_label[..]].concat()), Status::Pending);
    let awaits_a_deployment =
        [job("test", 2, 2, Some("SKIPPED")), job("deploy", 2, 3, None), workflow(2, None)];
    assert_eq!(then(&awaits_a_deployment), Status::Success);
    assert_eq!(then(&[CiAttempt { source: "docs".into(), ..workflow(2, None) }]), Status::Success);
}

#[test]
fn a_run_that_skipped_a_job_does_not_stand_in_for_a_later_one_that_was_cancelled() {
    let attempts = [
        job("lint", 1, 1, Some("SUCCESS")),
        job("test", 1, 2, Some("SKIPPED")),
        workflow(1, Some("SUCCESS")),
        workflow(2, Some("CANCELLED")),
    ];
    for required in [&[][..], &["test"]] {
        assert_eq!(status(&attempts, required), Status::Failure);
    }
}

#[test]
fn a_skip_replaces_no_job_that_is_still_running() {
    let jobs = [job("test", 1, 1, None), job("test", 2, 2, Some("SKIPPED"))];
    assert_eq!(status(&jobs, &[]), Status::Pending);
}

proptest! {
    #[test]
    fn nothing_is_green_while_a_job_that_counts_has_not_passed_where_it_last_ran(
        runs in prop::collection::vec(prop::collection::vec((0..2usize, 0..4usize), 0..4), 1..4),
        only_test in any::<bool>(),
        failure in prop::sample::select(&["FAILURE", "CANCELLED"]),
    ) {
        let ends = [Some("SKIPPED"), Some("SUCCESS"), Some(failure), None];
        // For `test` and `build`: the worst end in the last run that did not skip it.
        let (mut attempts, mut last, mut is_running) = (Vec::new(), [0, 0], false);
        for (run, jobs) in (1..).zip(&runs) {
            for (name, end) in jobs {
                attempts.push(job(["test", "build"][*name], run, attempts.len() as u64, ends[*end]));
            }
            let worst = |name| jobs.iter().filter(|it| it.0 == name).map(|it| it.1).max();
            last = [0, 1].map(|name| worst(name).filter(|end| *end > 0).unwrap_or(last[name]));
            // A run with no job could not start.
            let end = worst(0).max(worst(1)).unwrap_or(2);
            attempts.push(workflow(run, ends[end]));
            is_running |= ends[end].is_none();
        }
        let [test, build] = last;
        let may_be_green = match only_test {
            true => test == 1 || (test == 0 && build != 2),
            false => test < 2 && build < 2 && !is_running,
        };
        let required: &[_] = if only_test { &["test"] } else { &[] };
        let judged = status(&attempts, required);
        prop_assert!(may_be_green || judged != Status::Success, "{attempts:#?}");
        attempts.reverse();
        prop_assert_eq!(status(&attempts, required), judged);
    }
}
