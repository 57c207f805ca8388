//! Checks how one file of a merge was resolved.

use std::collections::BTreeSet;

/// A side of a merge of the base into a branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Branch,
    Base,
}

/// One file in the four commits of a merge. `None` where it does not exist.
#[derive(Clone, Copy)]
pub struct Versions<'a> {
    pub ancestor: Option<&'a str>,
    pub branch: Option<&'a str>,
    pub base: Option<&'a str>,
    pub resolved: Option<&'a str>,
}

impl Versions<'_> {
    /// Whether it has a conflict marker that neither side had.
    pub fn has_markers(self) -> bool {
        ['<', '|', '=', '>'].into_iter().any(|mark| {
            let is_marker = |word: &&str| word.len() >= 7 && word.chars().all(|c| c == mark);
            let count = |text: Option<&str>| {
                let lines = text.unwrap_or_default().lines();
                lines.filter_map(|line| line.split(' ').next()).filter(is_marker).count()
            };
            let (branch, base) = (count(self.branch), count(self.base));
            let of_both = (branch + base).saturating_sub(count(self.ancestor));
            count(self.resolved) > of_both.max(branch).max(base)
        })
    }

    /// A side whose change to this file was lost.
    pub fn dropped(self) -> Option<Side> {
        let sides = [(Side::Branch, self.branch, self.base), (Side::Base, self.base, self.branch)];
        sides.into_iter().find(|(_, own, other)| self.loses(*own, *other)).map(|(side, ..)| side)
    }

    /// Whether any of the branch's edit is missing, or a line that it removed is back.
    pub fn drops_the_branchs_edit(self) -> bool {
        self.loses(self.branch, self.base)
    }

    pub fn drops_the_bases_edit(self) -> bool {
        self.loses(self.base, self.branch)
    }

    fn loses(self, own: Option<&str>, other: Option<&str>) -> bool {
        if own == self.ancestor || own == other || own == self.resolved {
            return false;
        }
        // The other side may have added, somewhere else, a line that this one removed.
        let mut restored = &(&lines(self.ancestor) - &lines(own)) & &lines(self.resolved);
        restored.retain(|line| {
            let count = |text| all_lines(text).filter(|it| it == line).count();
            count(self.resolved) > count(other).saturating_sub(count(self.ancestor))
        });
        if !words(restored).is_empty() {
            return true;
        }
        let added = &lines(own) - &lines(self.ancestor);
        if added.is_empty() {
            return self.resolved == other;
        }
        let missing = &added - &lines(self.resolved);
        // A line that both sides changed is written anew. It keeps a side if it has a word of it.
        let is_rewritten = !lines(self.resolved).is_subset(&(&lines(own) | &lines(other)));
        let own_words = &(&words(missing.clone()) - &words(other)) - &words(self.ancestor);
        let has_a_word = own_words.is_empty() || !own_words.is_disjoint(&words(self.resolved));
        !(missing.is_empty() || (is_rewritten && has_a_word))
    }
}

/// Whether a line of a commit message says something about this file. The subject that git gives a
/// merge does not, and neither does its list of conflicts.
pub fn gives_a_reason(line: &str, path: &str) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || "-_/".contains(c);
    let names_it = line.match_indices(path).any(|(at, _)| {
        !line[..at].ends_with(is_in_name) && !line[at + path.len()..].starts_with(is_in_name)
    });
    let by_git = ["#", "Merge branch ", "Merge commit ", "Merge remote-tracking branch "];
    names_it
        && !by_git.iter().any(|start| line.starts_with(start))
        && line.replace(path, "").contains(char::is_alphanumeric)
}

fn lines(text: Option<&str>) -> BTreeSet<&str> {
    all_lines(text).collect()
}

fn all_lines(text: Option<&str>) -> impl Iterator<Item = &str> {
    text.unwrap_or_default().lines().map(str::trim).filter(|line| !line.is_empty())
}

fn words<'a>(texts: impl IntoIterator<Item = &'a str>) -> BTreeSet<&'a str> {
    let words = texts.into_iter().flat_map(|text| text.split(|c: char| !c.is_alphanumeric()));
    words.filter(|word| !word.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merge<'a>(texts: [&'a str; 4]) -> Versions<'a> {
        let [ancestor, branch, base, resolved] =
            texts.map(|it| Some(it).filter(|it| !it.is_empty()));
        Versions { ancestor, branch, base, resolved }
    }

    #[test]
    fn a_side_is_dropped_when_nothing_of_it_is_left() {
        for (texts, dropped) in [
            (["log", "log\ntax", "log\ntip", "log\ntip\ntax"], None),
            (["log", "log\ntax", "log\ntip", "log\ntax"], Some(Side::Base)),
            (["log", "log\ntax", "log\ntip", "log\ntip"], Some(Side::Branch)),
            (["log", "log\ntax", "log\ntip", "resolved"], Some(Side::Branch)),
            (["log", "log\ntax\ntip", "log\ntip", "log\ntax\ntip"], None),
            (["f(a)", "f(a, tax)", "f(a, tip)", "f(a, tax, tip)"], None),
            (["f(a)", "f(a, tax)", "f(a, tip)", "f(a,  tax)"], Some(Side::Base)),
            (["old", "new", "", "new"], Some(Side::Base)),
            (["old", "new", "", ""], Some(Side::Branch)),
            (["old", "old", "new", "old"], Some(Side::Base)),
            (["log\nbug", "log\nbug\ntax", "log\ntip", "log\nbug\ntip\ntax"], Some(Side::Base)),
            (["log\nbug", "log\nbug\ntax", "log\ntip", "log\ntip\ntax"], None),
            (["f\nreturn", "f\nraise", "f\nreturn\ng\nreturn", "f\nraise\ng\nreturn"], None),
            (
                ["f\nreturn", "f\nraise", "f\nreturn\ng\nreturn", "f\nraise\nreturn\ng\nreturn"],
                Some(Side::Branch),
            ),
        ] {
            assert_eq!(merge(texts).dropped(), dropped, "{texts:?}");
        }
    }

    #[test]
    fn an_underlined_heading_is_no_conflict_marker() {
        let heading = format!("Changes\n{}\n", "=".repeat(7));
        assert!(!merge([&heading; 4]).has_markers());
        let left = format!("{heading}{} main\r\n", ">".repeat(7));
        assert!(merge([&heading, &heading, &heading, &left]).has_markers());
    }

    #[test]
    fn what_git_writes_into_a_merge_is_no_reason() {
        for line in ["news: tax is not ready", "Keep main's `news`, which has it already."] {
            assert!(gives_a_reason(line, "news"), "{line}");
        }
        for line in
            ["Merge branch 'main' into news", "Sync fix-news", "#\tnews", ";\tnews", "\tnews"]
        {
            assert!(!gives_a_reason(line, "news"), "{line}");
        }
    }
}
