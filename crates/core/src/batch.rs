//! Landing several changes on one test run: their order, and the search for the one that fails.
//!
//! A prefix of length `n` is the base with the first `n` changes merged into it.

/// The given order, except that a parent comes before its children. `parents[i]` is the position
/// of the change that `i` is stacked on.
pub fn order(parents: &[Option<usize>]) -> Vec<usize> {
    let (mut ordered, mut seen) = (Vec::new(), vec![false; parents.len()]);
    for change in 0..parents.len() {
        let stack = std::iter::successors(Some(change), |it| parents[*it]);
        let new: Vec<_> = stack.take_while(|it| !std::mem::replace(&mut seen[*it], true)).collect();
        ordered.extend(new.into_iter().rev());
    }
    ordered
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tested {
    /// The whole batch may land.
    Passes,
    /// The batch fails, and so does the base. No change is to blame, and none may land.
    BaseFails,
    /// The changes before this position pass together, and fail with it.
    Culprit(usize),
}

/// What else may run while a test does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Company {
    #[default]
    Any,
    /// No other test of this repository.
    Alone,
}

/// Tests the whole batch, and only if that fails, its prefixes. `passes` is given a prefix's length.
/// A change is blamed only for a failure that is seen again, alone.
pub fn search(changes: usize, mut passes: impl FnMut(usize, Company) -> bool) -> Tested {
    if passes(changes, Company::Any) {
        return Tested::Passes;
    } else if !passes(0, Company::Alone) {
        return Tested::BaseFails;
    }
    // The prefixes that have failed once, the shortest last.
    let (mut green, mut reds) = (0_usize, vec![changes]);
    while let Some(&red) = reds.last() {
        let middle = green.midpoint(red);
        if middle == green && !passes(red, Company::Alone) {
            return Tested::Culprit(green);
        } else if middle == green {
            green = red;
            reds.pop();
        } else if passes(middle, Company::Any) {
            green = middle;
        } else {
            reds.push(middle);
        }
    }
    Tested::Passes
}

/// Among `changes` that are known to fail together, finds one that turns a passing prefix into a failing one.
/// `None` if even the empty prefix fails.
pub fn first_to_fail(changes: usize, mut passes: impl FnMut(usize) -> bool) -> Option<usize> {
    if changes == 0 || !passes(0) {
        return None;
    }
    let (mut green, mut red) = (0, changes);
    while red - green > 1 {
        let middle = green.midpoint(red);
        *if passes(middle) { &mut green } else { &mut red } = middle;
    }
    Some(green)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        /// A later change may fix an earlier one, so any prefix may pass or fail, and any may be flaky.
        #[test]
        fn only_a_prefix_that_passed_lands_and_only_a_second_failure_blames(results in vec(any::<[bool; 2]>(), 2..40)) {
            let (changes, mut tested) = (results.len() - 1, Vec::new());
            let found = search(changes, |n, company| {
                assert!(!tested.contains(&(n, company)), "a tree is tested twice in one way");
                tested.push((n, company));
                results[n][company as usize]
            });
            let saw = |n: usize| Vec::from_iter(tested.iter().filter(|it| it.0 == n).map(|it| results[n][it.1 as usize]));
            match found {
                Tested::Passes => assert_eq!(saw(changes).last(), Some(&true)),
                Tested::BaseFails => assert_eq!((saw(changes), saw(0), tested.len()), (vec![false], vec![false], 2)),
                Tested::Culprit(n) => {
                    assert_eq!((saw(n).last(), saw(n + 1)), (Some(&true), vec![false; 2]));
                    assert_eq!(tested.last(), Some(&(n + 1, Company::Alone)));
                }
            }
            let has_a_flaky_one = results.iter().any(|[first, second]| !first && *second);
            assert!(has_a_flaky_one || tested.len() <= 3 + changes.next_power_of_two().ilog2() as usize);
        }

        #[test]
        fn searching_again_without_each_culprit_lands_exactly_the_good_changes(good in vec(prop::bool::weighted(0.8), 1..40)) {
            let (mut left, mut landed) = (&good[..], 0);
            while let Tested::Culprit(n) = search(left.len(), |n, _| !left[..n].contains(&false)) {
                assert!(!left[n], "a good change is blamed");
                (left, landed) = (&left[n + 1..], landed + n);
            }
            assert_eq!(landed + left.len(), good.iter().filter(|it| **it).count());
        }

        #[test]
        fn every_change_has_one_place_and_follows_its_parent(
            picks in vec(prop::option::of(any::<prop::sample::Index>()), 1..12),
        ) {
            let parents: Vec<_> = picks.iter().map(|it| it.map(|it| it.index(picks.len()))).collect();
            let ordered = order(&parents);
            assert_eq!(ordered.len(), parents.len());
            let place = |change| ordered.iter().position(|it| *it == change).unwrap();
            for (change, parent) in parents.iter().enumerate() {
                let ancestors = std::iter::successors(*parent, |it| parents[*it]);
                let is_in_a_cycle = ancestors.take(parents.len()).any(|it| it == change);
                assert!(is_in_a_cycle || parent.is_none_or(|it| place(it) < place(change)));
            }
            assert!(parents.iter().any(Option::is_some) || ordered.is_sorted());
        }
    }
}
