//! Compares a change's commits with the base's by their lines, to find work that both have.

use std::collections::{BTreeMap, BTreeSet};

/// Two diffs can show one edit this many lines apart, where the lines around it repeat.
const SLACK: u32 = 3;

/// Lines that one commit changes at one place. Each starts with `+` or `-`. A file's name, its
/// mode and its binary contents each count as a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    /// The old name, where it was renamed.
    pub file: String,
    pub place: Place,
    pub lines: Vec<Vec<u8>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In the old file: the first line that is replaced, and the one after the last.
    Lines(u32, u32),
    Name,
    Mode,
    Binary,
}

pub type Patch = Vec<Hunk>;

/// A line without its sign, and 1 if it is added or -1 if it is removed. It does not name its file,
/// which either side may have renamed.
type Edit<'a> = (&'a [u8], i64);

impl Hunk {
    fn edits(&self) -> impl Iterator<Item = Edit<'_>> {
        let sign = |line: &[u8]| if line.starts_with(b"-") { -1 } else { 1 };
        self.lines.iter().map(move |line| (line.get(1..).unwrap_or_default(), sign(line)))
    }

    fn shrinks(&self) -> bool {
        self.edits().map(|(_, sign)| sign).sum::<i64>() < 0
    }

    /// Both must be from diffs that start at the same commit.
    fn is_within(&self, lines: u32, other: &Self) -> bool {
        self.file == other.file
            && match (self.place, other.place) {
                (Place::Lines(a, b), Place::Lines(c, d)) => a.max(c) <= b.min(d) + lines,
                (ours, theirs) => ours == theirs,
            }
    }
}

fn edits<'a>(hunks: impl IntoIterator<Item = &'a Hunk>) -> impl Iterator<Item = Edit<'a>> {
    hunks.into_iter().flat_map(Hunk::edits)
}

fn has_words((line, _): &Edit<'_>) -> bool {
    crate::text::has_words(line)
}

/// The edits that do not cancel out.
fn net<'a>(hunks: impl IntoIterator<Item = &'a Hunk>) -> BTreeSet<Edit<'a>> {
    let mut sum = BTreeMap::<_, i64>::new();
    edits(hunks).for_each(|(line, sign)| *sum.entry(line).or_default() += sign);
    sum.into_iter().filter(|it| it.1 != 0).map(|(line, n)| (line, n.signum())).collect()
}

/// Pairs of a base commit and an own commit, as positions, oldest first. By that base commit, the
/// base has changed every line that the own commits up to that one change. Only a merge can tell
/// whether it changed them at the same places.
pub fn may_have_landed(own: &[Patch], base: &[Patch]) -> Vec<(usize, usize)> {
    let mut changed_in: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (position, patch) in base.iter().enumerate() {
        edits(patch).for_each(|line| changed_in.entry(line).or_default().push(position));
    }
    let (mut sum, mut missing, mut pairs) = (BTreeMap::new(), BTreeSet::new(), BTreeSet::new());
    for (position, patch) in own.iter().enumerate() {
        for (line, sign) in edits(patch) {
            let count: &mut i64 = sum.entry(line).or_default();
            *count += sign;
            if *count == 0 || changed_in.contains_key(&(line, count.signum())) {
                missing.remove(&line);
            } else {
                missing.insert(line);
            }
        }
        if !missing.is_empty() {
            continue;
        }
        let needed = || sum.iter().filter(|it| *it.1 != 0).map(|(line, n)| (*line, n.signum()));
        let earliest = needed().map(|line| changed_in[&line][0]).max().unwrap_or(0);
        let touching = needed().chain(edits(patch)).filter_map(|line| changed_in.get(&line));
        pairs.extend(touching.flatten().filter(|it| **it >= earliest).map(|it| (*it, position)));
    }
    pairs.into_iter().collect()
}

/// Whether two commits change the same lines, as a commit and its cherry-pick do.
pub fn are_alike(ours: &Patch, theirs: &Patch) -> bool {
    !ours.is_empty() && edits(ours).eq(edits(theirs))
}

/// Whether the base's commits `since` a landing undid all of `work`, and have not put it back.
/// `later` is what landed of the branch after `work`: what that changes again does not count.
pub fn is_undone(work: &Patch, later: &[&Patch], since: &[Patch]) -> bool {
    let lasting = net(work.iter().chain(later.iter().copied().flatten()));
    let mut wanted = net(work);
    wanted.retain(|edit| has_words(edit) && lasting.contains(edit));
    // With no old line that could come back, only this tells an edit of a line from its removal.
    let only_inserts = wanted.iter().all(|(_, sign)| *sign > 0)
        && work.iter().all(|hunk| hunk.place != Place::Name);
    let is_rewrite =
        |hunk: &Hunk| only_inserts && !hunk.shrinks() && hunk.edits().any(|(_, sign)| sign < 0);
    let (mut sum, mut is_undone) = (BTreeMap::<_, i64>::new(), false);
    for patch in since {
        let counted = patch.iter().filter(|hunk| is_undone || !is_rewrite(hunk));
        edits(counted).for_each(|(line, sign)| *sum.entry(line).or_default() += sign);
        let is_gone = |(line, sign): &Edit<'_>| sum.get(line).is_some_and(|n| n * sign < 0);
        is_undone = if is_undone { wanted.iter().any(is_gone) } else { wanted.iter().all(is_gone) };
    }
    is_undone && !wanted.is_empty()
}

/// Whether `commit` removes a line that `work` adds.
pub fn removes(commit: &Patch, work: &Patch) -> bool {
    let work = net(work);
    edits(commit).filter(has_words).any(|(line, sign)| sign < 0 && work.contains(&(line, 1)))
}

/// The files to which `commit` adds most of the lines that `work` adds, or none.
pub fn receiving(commit: &Patch, work: &Patch) -> Vec<String> {
    let mut added = net(work.iter().filter(|it| matches!(it.place, Place::Lines(..))));
    added.retain(|edit| edit.1 > 0 && has_words(edit));
    let found = BTreeSet::from_iter(edits(commit).filter(|it| added.contains(it)));
    let hunks = commit.iter().filter(|hunk| hunk.edits().any(|it| found.contains(&it)));
    hunks.filter(|_| 2 * found.len() > added.len()).map(|it| it.file.clone()).collect()
}

/// The positions of the `own` commits with an edit that may not last until the head. `head` is what
/// the branch changes in all.
pub fn may_be_taken_back(own: &[&Patch], head: &Patch) -> Vec<usize> {
    let all: BTreeSet<_> = edits(own.iter().copied().flatten()).collect();
    let head: BTreeSet<_> = edits(head).collect();
    let may_go =
        |(line, sign): Edit<'_>| all.contains(&(line, -sign)) || !head.contains(&(line, sign));
    (0..own.len()).filter(|it| edits(own[*it]).filter(has_words).any(may_go)).collect()
}

/// The hunks of `version`, a diff up to `commit`, to which that commit has contributed.
pub fn written_by(commit: &Patch, mut version: Patch) -> Patch {
    let written: BTreeSet<_> = edits(commit).collect();
    version.retain(|hunk| hunk.edits().any(|edit| written.contains(&edit)));
    version
}

/// The hunks of `base` at places that an earlier `version` of the branch changes and its `head`
/// does not. All three are diffs from the merge base.
pub fn at_abandoned_places(version: &Patch, head: &Patch, base: &Patch) -> Patch {
    let is_abandoned = |hunk: &&Hunk| {
        version.iter().any(|it| it.is_within(SLACK, hunk))
            && !head.iter().any(|it| it.is_within(0, hunk))
    };
    base.iter().filter(is_abandoned).cloned().collect()
}

/// A hunk of `base` with a line that `version` changes in the same way at the same place, and `head`
/// does not. A merge keeps it, and nothing says whether the author wants that.
pub fn taken_back<'a>(version: &Patch, head: &Patch, base: &'a Patch) -> Option<&'a Hunk> {
    base.iter().find(|theirs| {
        let is_near = |it: &&Hunk| it.is_within(SLACK, theirs);
        let kept: BTreeSet<_> = edits(head.iter().filter(is_near)).collect();
        let on_base: BTreeSet<_> = theirs.edits().filter(has_words).collect();
        version.iter().filter(is_near).any(|ours| {
            // Two different edits of a line both remove it.
            let shrinks = ours.shrinks();
            let mut telling = ours.edits().filter(|(_, sign)| *sign > 0 || shrinks);
            telling.any(|edit| on_base.contains(&edit) && !kept.contains(&edit))
        })
    })
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_set, vec};
    use proptest::prelude::*;

    use super::*;

    /// The lines that a file has.
    type Version = BTreeSet<u8>;

    fn patch(file: &str, old: &Version, new: &Version) -> Patch {
        let hunk = |sign: char, line: &u8| Hunk {
            file: file.to_owned(),
            place: Place::Lines(u32::from(*line) * 10, u32::from(*line) * 10),
            lines: vec![format!("{sign}line {line} of {file}").into_bytes()],
        };
        let removed = old.difference(new).map(|line| hunk('-', line));
        removed.chain(new.difference(old).map(|line| hunk('+', line))).collect()
    }

    fn commits(file: &str, versions: &[Version]) -> Vec<Patch> {
        versions.windows(2).map(|pair| patch(file, &pair[0], &pair[1])).collect()
    }

    fn history() -> impl Strategy<Value = Vec<Version>> {
        vec(btree_set(0..8u8, 0..6), 2..7)
    }

    proptest! {
        #[test]
        fn a_squash_or_a_rebase_of_any_first_commits_is_found(
            versions in history(), others in history(), pick in any::<prop::sample::Index>(),
        ) {
            let (own, others) = (commits("a", &versions), commits("b", &others));
            let last = pick.index(own.len());
            let squash = patch("a", &versions[0], &versions[last + 1]);
            let squashed = [others.clone(), vec![squash.clone()]].concat();
            assert!(squash.is_empty() || may_have_landed(&own, &squashed).contains(&(others.len(), last)));
            let rebased = [&others, &own[..=last]].concat();
            assert!(own[last].is_empty() || may_have_landed(&own, &rebased).contains(&(others.len() + last, last)));
            assert_eq!(may_have_landed(&own, &others), []);
        }

        #[test]
        fn no_edit_that_the_base_has_is_taken_back_in_silence(
            versions in history(), base in btree_set(0..8u8, 0..6),
        ) {
            let (own, first, last) = (commits("a", &versions), &versions[0], versions.last().unwrap());
            let (head, on_base) = (patch("a", first, last), patch("a", first, &base));
            let is_found = |base: &Patch| may_be_taken_back(&Vec::from_iter(&own), &head).into_iter().any(|it| {
                let version = written_by(&own[it], patch("a", first, &versions[it + 1]));
                taken_back(&version, &head, &at_abandoned_places(&version, &head, base)).is_some()
            });
            let is_lost = |line: &u8| {
                let has = |version: &Version| version.contains(line);
                has(first) == has(last) && has(&base) != has(first) && versions.iter().any(|it| has(it) == has(&base))
            };
            assert_eq!(is_found(&on_base), (0..8).any(|line| is_lost(&line)));
            let elsewhere = on_base.iter().map(|it| Hunk { place: Place::Lines(99, 99), ..it.clone() });
            assert!(!is_found(&elsewhere.collect()));
        }

        #[test]
        fn a_revert_is_found_until_the_work_is_back(versions in history(), others in history()) {
            let (old, new, others) = (&versions[0], &versions[1], commits("b", &others));
            let (work, revert) = (patch("a", old, new), patch("a", new, old));
            assert!(!is_undone(&work, &[], &others));
            let mut since = [&others[..], std::slice::from_ref(&revert), &others].concat();
            assert_eq!(is_undone(&work, &[], &since), old != new);
            assert!(!is_undone(&work, &[&revert], &since));
            since.push(work.clone());
            assert!(!is_undone(&work, &[], &since));
        }

        #[test]
        fn work_of_which_a_line_always_stayed_is_not_undone(versions in history()) {
            let (old, new) = (&versions[0], &versions[1]);
            let stays = |line| versions[1..].iter().all(|it| it.contains(line) == new.contains(line));
            if old.symmetric_difference(new).any(stays) {
                assert!(!is_undone(&patch("a", old, new), &[], &commits("a", &versions[1..])));
            }
        }
    }
}
