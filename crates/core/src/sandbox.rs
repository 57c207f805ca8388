//! What a program that the gate starts may write, and what it cannot read.

mod denial;
mod places;

use std::path::{Path, PathBuf};

pub use self::denial::{Denial, denials, mentions_a_denial};
pub use self::places::{CLOUD_AND_FORGE_VARIABLES, SandboxPlace, default_of};

/// Whose code a program runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// `setup`, a verification, a self-check or a tool.
    Step,
    /// The implementer or a reviewer.
    Agent,
    ReviewersTest,
}

impl Role {
    /// Besides its worktree and the temporary folders.
    pub fn writable(self) -> impl Iterator<Item = SandboxPlace> {
        let agents = if self == Self::Agent { places::AGENT_STATE } else { &[] };
        SandboxPlace::all(places::CACHES).chain(SandboxPlace::all(agents))
    }

    pub fn unreadable(self) -> impl Iterator<Item = SandboxPlace> {
        let keys = if self == Self::Step { &[] } else { places::CLOUD_AND_FORGE_KEYS };
        let agents = if self == Self::ReviewersTest { places::AGENT_STATE } else { &[] };
        SandboxPlace::all(keys).chain(SandboxPlace::all(agents))
    }
}

/// Paths that together cover all that is now in `root`, except for `kept_out`. A sandbox can only
/// grant, so a folder that holds one of those is replaced by its entries. `entries` lists no links.
pub fn all_but(
    root: PathBuf,
    kept_out: &[PathBuf],
    entries: &impl Fn(&Path) -> Vec<PathBuf>,
) -> Vec<PathBuf> {
    if kept_out.contains(&root) {
        Vec::new()
    } else if kept_out.iter().any(|path| path.starts_with(&root)) {
        entries(&root).into_iter().flat_map(|entry| all_but(entry, kept_out, entries)).collect()
    } else {
        vec![root]
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn path(depth: std::ops::Range<usize>) -> impl Strategy<Value = PathBuf> {
        vec(prop::sample::select(&["a", "ab", "b"][..]), depth)
            .prop_map(|parts| ["/"].into_iter().chain(parts).collect())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_file_is_granted_exactly_when_it_is_not_kept_out(
            files in vec(path(4..5), 1..30),
            kept_out in vec(path(0..5), 0..4),
        ) {
            let all: BTreeSet<_> = files.iter().flat_map(|file| file.ancestors()).collect();
            let entries = |dir: &Path| {
                all.iter().filter(|it| it.parent() == Some(dir)).map(PathBuf::from).collect()
            };
            let granted = all_but("/".into(), &kept_out, &entries);
            let is_in = |path: &Path, dirs: &[PathBuf]| dirs.iter().any(|it| path.starts_with(it));
            for file in &files {
                prop_assert_ne!(is_in(file, &granted), is_in(file, &kept_out));
            }
            // Nor may what is kept out be made, where it does not exist yet.
            prop_assert!(kept_out.iter().all(|path| !is_in(path, &granted)));
        }
    }
}
