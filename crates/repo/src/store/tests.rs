#![expect(clippy::disallowed_methods, reason = "these test the store itself")]

use git_gate_core::id::PrNumber;
use git_gate_core::policy::Policy;
use proptest::prelude::*;

use super::*;

fn store() -> (Store, tempfile::TempDir) {
    let dir = tempfile::tempdir().unwrap();
    (Store { dir: dir.path().join("gate"), actor: "test".to_owned() }, dir)
}

fn branch(name: &str) -> ChangeId {
    ChangeId::Branch(name.parse().unwrap())
}

fn open(store: &Store, change: ChangeId) -> Ledger {
    let (branch, base) = (Some("topic".parse().unwrap()), "main".parse().unwrap());
    let identity = Identity { change, branch, base, url: None, fork: false, parent: None };
    store
        .open(&identity, &Rules::new(&Policy::builtin(), "built in".to_owned()), |_| Ok(()))
        .unwrap()
}

/// Three lines: opened, escalated, resumed.
fn with_history(store: &Store) -> (Ledger, PathBuf) {
    let mut ledger = open(store, branch("topic"));
    store.update(&mut ledger, |pending| pending.escalate("look")).unwrap();
    store.update(&mut ledger, |pending| pending.resume("looked", None)).unwrap();
    (ledger, store.path(&branch("topic")))
}

#[test]
fn names_never_collide_even_in_one_case() {
    let changes =
        [ChangeId::Pr(PrNumber(12)), branch("12"), branch("a/b"), branch("a-b"), branch("A-b")];
    let names: std::collections::BTreeSet<_> =
        changes.iter().map(|it| name(it).to_lowercase()).collect();
    assert_eq!(names.len(), changes.len());
}

#[test]
fn a_torn_write_is_ignored_at_every_length_and_then_overwritten() {
    let (store, _dir) = store();
    let (_, path) = with_history(&store);
    let whole = fs::read(&path).unwrap();
    let last_line = whole[..whole.len() - 1].iter().rposition(|byte| *byte == b'\n').unwrap();
    for length in last_line..whole.len() - 1 {
        assert_eq!(replay(&whole[..length]).unwrap().decisions.len(), 1);
    }
    assert_eq!(replay(&whole[..whole.len() - 1]).unwrap().decisions.len(), 2);

    fs::write(&path, &whole[..whole.len() - 9]).unwrap();
    let mut ledger = store.find(&branch("topic")).unwrap().unwrap();
    store.update(&mut ledger, |pending| pending.escalate("x")).unwrap();
    assert_eq!(store.find(&branch("topic")).unwrap().unwrap(), ledger);
    assert_eq!(store.history(&branch("topic")).unwrap().len(), 3);
}

#[test]
fn damage_names_the_file_and_the_line_and_is_never_an_empty_ledger() {
    let (store, _dir) = store();
    let (_, path) = with_history(&store);
    let whole = fs::read_to_string(&path).unwrap();
    let lines: Vec<_> = whole.split_inclusive('\n').collect();
    for (damaged, code, line) in [
        (String::new(), "damaged-ledger", "line 1"),
        (whole.replace("looked", "edited"), "damaged-ledger", "line 3"),
        ([lines[0], lines[2]].concat(), "damaged-ledger", "line 2"),
        (format!("{whole}junk\n"), "damaged-ledger", "line 4"),
        (whole.replace("\"format\":1", "\"format\":2"), "newer-ledger", "line 1"),
    ] {
        fs::write(&path, damaged).unwrap();
        let refusal = store.find(&branch("topic")).unwrap_err();
        assert_eq!(refusal.code.as_str(), code);
        assert!(
            refusal.message.contains(line) && refusal.message.contains("branch-topic"),
            "{refusal}"
        );
    }
}

#[test]
fn a_pull_request_adopts_its_branchs_ledger_and_is_found_without_the_index() {
    let (store, _dir) = store();
    let (mut before, _) = with_history(&store);
    let adopted = open(&store, ChangeId::Pr(PrNumber(7)));
    assert_eq!((&adopted.id, adopted.decisions.len()), (&before.id, 2));

    fs::remove_dir_all(store.dir.join("index")).unwrap();
    assert_eq!(store.find(&branch("topic")).unwrap().unwrap(), adopted);
    store.update(&mut before, |pending| pending.escalate("through the old name")).unwrap();
    assert_eq!(before.change(), &ChangeId::Pr(PrNumber(7)));
}

#[test]
fn an_ended_ledger_is_kept_and_its_branch_starts_afresh() {
    let (store, _dir) = store();
    let (mut first, _) = with_history(&store);
    store.update(&mut first, |pending| pending.close("done")).unwrap();
    assert_eq!(store.find(&branch("topic")).unwrap(), None);
    assert_eq!(store.latest(&branch("topic")).unwrap().unwrap(), first);
    assert_eq!(
        store.update(&mut first, |pending| pending.escalate("late")).unwrap_err().code.as_str(),
        "wrong-state"
    );
    assert!(open(&store, branch("topic")).decisions.is_empty());
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn no_changed_byte_goes_unnoticed(at: prop::sample::Index, flip in 1..=255u8) {
        let (store, _dir) = store();
        let mut bytes = fs::read(with_history(&store).1).unwrap();
        let at = at.index(bytes.len() - 1);
        bytes[at] ^= flip;
        prop_assert!(replay(&bytes).is_err());
    }
}
