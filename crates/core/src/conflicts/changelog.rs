//! Merges the entries that two sides add to a changelog at one place.

use std::collections::BTreeMap;

use super::outline::{
    Kind, Section, has_words, is_blank, is_item, lines, places, sections, sections_after,
    without_last_blanks,
};
use crate::policy::PathSet;
use crate::repair::is_a_test;

/// How long the conflict markers must be, so that no underlined heading is taken for one.
pub const MARKER_SIZE: usize = 211;

const NAMES: [&str; 4] = ["CHANGELOG", "CHANGES", "NEWS", "HISTORY"];
const PROSE: [&str; 9] = ["md", "markdown", "mdx", "rst", "txt", "text", "adoc", "rdoc", "org"];

/// `history.py` is code, and `newsletter.md` is no changelog.
pub fn is_changelog(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_named = |start: &&str| {
        let after = name.to_ascii_uppercase().strip_prefix(start).map(str::to_owned);
        name.starts_with(start) || after.is_some_and(|it| !it.starts_with(char::is_alphabetic))
    };
    let is_prose = |(_, ending): (&str, &str)| {
        PROSE.contains(&&*ending.to_lowercase()) || ending.parse::<u32>().is_ok()
    };
    NAMES.iter().any(is_named) && name.rsplit_once('.').is_none_or(is_prose)
}

/// A script or a fixture may have a changelog's name, and no merge of it may land unreviewed.
pub fn is_code(path: &str, is_executable: bool, texts: [&str; 3], test_paths: &PathSet) -> bool {
    let is_script = texts.iter().any(|it| crate::text::without_bom(it).starts_with("#!"));
    is_executable || is_script || is_a_test(path, test_paths)
}

/// `marked` is git's merge in the diff3 style, with the base as its first side. The base's entries
/// come first. `None` unless both sides only add lines wherever they conflict.
pub fn keep_both(marked: &str) -> Option<String> {
    let is_marker =
        |line: &str, mark: char| line.starts_with(&mark.to_string().repeat(MARKER_SIZE));
    let (is_loose, mut rest) = (has_blank_lines_between_entries(marked), lines(marked).into_iter());
    let mut merged = Vec::new();
    while let Some(line) = rest.next() {
        if !is_marker(line, '<') {
            merged.push(line);
            continue;
        }
        let [base, ancestor, change] = ['|', '=', '>']
            .map(|end| Vec::from_iter(rest.by_ref().take_while(|it| !is_marker(it, end))));
        ancestor.is_empty().then_some(())?;
        merged.extend(joined(&merged, &base, &change, is_loose)?);
    }
    Some(merged.concat())
}

/// Whether each line that a side added, or that both kept, stands in `merged` under the same
/// headings and items as on that side, and no line stands anywhere else.
pub fn keeps_every_place(versions: [&str; 3], merged: &str) -> bool {
    let (versions, merged) = (versions.map(places), places(merged));
    versions.iter().chain([&merged]).flat_map(BTreeMap::keys).all(|place| {
        let count = |places: &BTreeMap<_, usize>| places.get(place).copied().unwrap_or(0);
        let [ancestor, base, change] = versions.each_ref().map(count);
        let least = if base.max(change) > ancestor { base.max(change) } else { base.min(change) };
        (least..=base + change).contains(&count(&merged))
    })
}

/// The heading of a release that the base has cut since `ancestor`, and that has more lines in
/// `merged` than it was released with.
pub fn release_that_grew<'a>(ancestor: &str, base: &'a str, merged: &str) -> Option<&'a str> {
    let (earlier, merged) = (releases(ancestor), releases(merged));
    let mut new = releases(base).into_iter().filter(|(heading, _)| !earlier.contains_key(heading));
    let (heading, _) =
        new.find(|(heading, size)| merged.get(heading).is_some_and(|it| it > size))?;
    Some(heading.trim_matches(['#', '=', ' ']))
}

/// The number of lines with words under each release's heading.
fn releases(text: &str) -> BTreeMap<&str, usize> {
    let mut sizes = BTreeMap::new();
    for section in sections(&lines(text)) {
        let size = section.body.iter().filter(|it| has_words(it)).count();
        for release in section.titles.iter().filter(|it| it.kind == Kind::Release) {
            *sizes.entry(release.text).or_default() += size;
        }
    }
    sizes
}

/// Each of the change's entries stays under its own heading, and above any release of the base's.
fn joined<'a>(
    before: &[&'a str],
    base: &[&'a str],
    change: &[&'a str],
    is_loose: bool,
) -> Option<Vec<&'a str>> {
    let newline = if base.first()?.ends_with("\r\n") { "\r\n" } else { "\n" };
    let [mut merged, added] = [base, change].map(|it| sections_after(before, it));
    let ends_blank = |body: &[&str]| body.last().is_some_and(|it| is_blank(it));
    // A line that continues a paragraph cannot follow another paragraph.
    let is_open = sections(before).last()?.body.last().is_some_and(|it| !is_blank(it));
    if is_open && added[0].body.first().is_some_and(|it| !is_blank(it) && !is_item(it)) {
        without_last_blanks(&merged[0].body).iter().all(|it| !is_blank(it)).then_some(())?;
    }
    let released = merged.iter().position(Section::is_release);
    let released = merged.split_off(released.unwrap_or(merged.len()));
    let mut is_apart = ends_blank(before);
    for mut section in added {
        // Which entries a release holds is for a person to say.
        (!section.is_release()).then_some(())?;
        let (path, was_apart) = (section.path(), is_apart);
        if !(section.heading.is_empty() && section.body.is_empty()) {
            is_apart = ends_blank(&section.body);
        }
        if let Some(same) = merged.iter_mut().find(|it| it.path() == path) {
            add_entries(same, &section, is_loose, newline)?;
            continue;
        }
        let parent = path.split_last()?.1;
        let at = merged.iter().rposition(|it| it.path().starts_with(parent))?;
        let is_last = at + 1 == merged.len() && released.is_empty();
        let above = &mut merged[at].body;
        match ends_blank(above) {
            true if !is_apart && !is_last => section.body.push(newline),
            false if was_apart && !above.is_empty() => above.push(newline),
            _ => {}
        }
        merged.insert(at + 1, section);
    }
    let sections = merged.into_iter().chain(released);
    Some(sections.flat_map(|it| [it.heading, it.body].concat()).collect())
}

/// A whole entry that both sides have is kept once. `None` if they have two in different orders.
fn add_entries<'a>(
    base: &mut Section<'a>,
    change: &Section<'a>,
    is_loose: bool,
    newline: &'a str,
) -> Option<()> {
    let (old, new) = (without_last_blanks(&base.body), without_last_blanks(&change.body));
    let blanks = &base.body[old.len()..];
    if new.starts_with(old) {
        let blanks = if blanks.is_empty() { &change.body[new.len()..] } else { blanks };
        base.body = [new, blanks].concat();
        return Some(());
    } else if old.starts_with(new) {
        return Some(());
    }
    let (mut body, mut known, mut copied, mut own) = (Vec::new(), base.entries(), 0, None);
    for entry in change.entries() {
        let Some(at) = known.iter().position(|it| old[it.clone()] == new[entry.clone()]) else {
            own.get_or_insert(entry.start);
            continue;
        };
        let shared = known.remove(at).start;
        body.extend(old.get(copied..shared)?);
        body.extend(own.take().map_or(&[][..], |start| &new[start..entry.start]));
        copied = shared;
    }
    body.extend(&old[copied..]);
    if let Some(start) = own {
        let has_blanks = change.body.iter().any(|it| is_blank(it));
        let is_apart = has_blanks && (is_loose || !is_item(new[start]) || base.has_paragraphs());
        body.extend(is_apart.then_some(newline).iter().chain(&new[start..]));
    }
    body.extend(blanks);
    base.body = body;
    Some(())
}

fn has_blank_lines_between_entries(text: &str) -> bool {
    let lines = lines(text);
    let apart = lines.windows(3).filter(|it| is_item(it[0]) && is_blank(it[1]) && is_item(it[2]));
    apart.count() > lines.windows(2).filter(|it| is_item(it[0]) && is_item(it[1])).count()
}
