//! Reads a changelog: its headings, its entries, and what each line stands under.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::{self, without_bom};

/// The level of a heading such as `**Added**` or `Features:`, which is below all others.
const LABEL: usize = usize::MAX;

static PATTERNS: LazyLock<[Regex; 6]> = LazyLock::new(|| {
    [
        // Not released. `2.0.0-next.1` and `2.0.0-dev.1` are releases.
        r"(?i-u)unreleased|not (?:yet )?released|\b(?:upcoming|in development|tbd)\b|\.dev|-dev(?:$|[ \])])|(?:^|[ \[(])next(?:$|[\])]| (?:release|version|major|minor|patch))",
        // A title that starts with a version or a date.
        r"(?i-u)^[#=*\[( ]*(?:version |release )?(?:v\d+\b|\d+(?:\.[\dx]|-\d\d-|[\])]?$))",
        // A title that has one further on: `tool 1.2`, `May 2024`, `Build 45`
        r"(?i-u)\d\.\d|\bv\d+\b|[ (/](?:19|20)\d\d\b|^[#= ]*\w+ \d+(?:$| [(-])",
        // A release's line with no markup: `1.2.0 (2024-05-01)`, `Version 1.2`, `tool (1.2-1) stable`
        r"(?i-u)^(?:\*\*)?(?:[\w.-]+ |changes in )?[\[(]?v?\d+\.\d",
        // An item of a list.
        r"(?-u)^\s*(?:[-*+]|\d+[.)])\s",
        // The start of a fenced block.
        r"^(```+)[^`]*$|^(~~~+)",
    ]
    .map(|pattern| Regex::new(pattern).expect("it is valid"))
});

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Kind {
    Release,
    Unreleased,
    #[default]
    Other,
}

#[derive(Clone, Copy)]
pub(super) struct Title<'a> {
    pub text: &'a str,
    pub kind: Kind,
    level: usize,
}

#[derive(Clone, Default)]
pub(super) struct Section<'a> {
    /// The titles that it stands under, and then its own.
    pub titles: Vec<Title<'a>>,
    /// With its underline. Empty for the lines before the first heading.
    pub heading: Vec<&'a str>,
    pub body: Vec<&'a str>,
}

impl<'a> Section<'a> {
    pub fn path(&self) -> Vec<&'a str> {
        self.titles.iter().map(|it| it.text).collect()
    }

    pub fn is_release(&self) -> bool {
        !self.heading.is_empty() && self.titles.last().is_some_and(|it| it.kind == Kind::Release)
    }

    /// Where the first paragraph starts that is no part of a list, and where each item before it does.
    fn starts(&self) -> (Option<usize>, Vec<usize>) {
        let (mut items, mut margin) = (Vec::new(), usize::MAX);
        for (at, line) in self.body.iter().enumerate().filter(|it| !is_blank(it.1)) {
            if indent(line) > margin {
                continue;
            }
            margin = indent(line);
            let is_apart = at == 0 || is_blank(self.body[at - 1]);
            if is_item(line) || items.is_empty() {
                items.push(at);
            }
            if !is_item(line) && is_apart && margin == 0 {
                return (Some(at), items);
            }
        }
        (None, items)
    }

    pub fn has_paragraphs(&self) -> bool {
        self.starts().0.is_some()
    }

    /// Nothing tells where an entry of paragraphs ends, so it takes the rest of the body.
    pub fn entries(&self) -> Vec<Range<usize>> {
        let (_, starts) = self.starts();
        let ends = starts.iter().skip(1).copied().chain([self.body.len()]);
        let entry = |(&start, end)| start..without_last_blanks(&self.body[..end]).len();
        starts.iter().zip(ends).map(entry).collect()
    }
}

/// The first has no heading.
pub(super) fn sections<'a>(lines: &[&'a str]) -> Vec<Section<'a>> {
    let (mut sections, mut at) = (vec![Section::default()], 0);
    let (mut fence, mut underlines) = (None::<&str>, Vec::new());
    while let Some(line) = lines.get(at).map(|it| without_bom(it).trim_end()) {
        let last = sections.last_mut().expect("there is a first");
        let found = fence.is_none().then(|| heading(&lines[at..], &last.body, &mut underlines));
        let Some((size, level)) = found.flatten() else {
            fence = match fence {
                Some(open) if line.starts_with(open) && !has_words(line) => None,
                None => PATTERNS[5].captures(line).map(|it| it.extract::<1>().1[0]),
                open => open,
            };
            last.body.push(lines[at]);
            at += 1;
            continue;
        };
        let (heading, rest) = lines[at..].split_at(size);
        let text = without_bom(heading[size / 3]).trim();
        let mut titles = Vec::from_iter(last.titles.iter().copied().filter(|it| it.level < level));
        let kind = if level == LABEL { Kind::Other } else { kind(text, &titles, rest) };
        titles.push(Title { text, kind, level });
        sections.push(Section { titles, heading: heading.into(), body: Vec::new() });
        at += size;
    }
    sections
}

/// The sections of `added`, where it follows `before`. The first has no heading.
pub(super) fn sections_after<'a>(before: &[&'a str], added: &[&'a str]) -> Vec<Section<'a>> {
    let (mut own, mut skip) = (Vec::<Section<'_>>::new(), before.len());
    for mut section in sections(&[before, added].concat()) {
        let is_label = section.titles.last().is_some_and(|it| it.level == LABEL);
        match own.last_mut() {
            // `Options:` after a paragraph is a part of that entry.
            Some(last) if is_label && last.has_paragraphs() => {
                last.body.extend(section.heading.iter().chain(&section.body));
            }
            Some(_) => own.push(section),
            None if section.heading.len() + section.body.len() < skip => {
                skip -= section.heading.len() + section.body.len();
            }
            None => {
                section.body = [section.heading, section.body].concat().split_off(skip);
                own.push(Section { heading: Vec::new(), ..section });
            }
        }
    }
    own
}

/// How often each line occurs, with the headings and the items that it stands under.
pub(super) fn places(text: &str) -> BTreeMap<Vec<&str>, usize> {
    let mut places = BTreeMap::new();
    for section in sections(&lines(without_bom(text))) {
        let (path, mut parents, mut is_apart) = (section.path(), Vec::<&str>::new(), true);
        *places.entry(path.clone()).or_default() += 1;
        for line in section.body.iter().map(|it| it.trim_end()) {
            if !line.is_empty() {
                // Text right below an item continues it, even with no indent.
                let continues = !is_apart && !is_item(line);
                parents.retain(|it| indent(it) < indent(line) || continues && is_item(it));
                parents.push(line);
                *places.entry([&path[..], &parents].concat()).or_default() += 1;
            }
            is_apart = line.is_empty();
        }
    }
    places
}

/// The number of lines and the level of the heading that `lines` starts with, if it does.
/// Underlines rank in the order in which they first occur.
fn heading(lines: &[&str], above: &[&str], underlines: &mut Vec<char>) -> Option<(usize, usize)> {
    let line = |at: usize| lines.get(at).map_or("", |it| without_bom(it).trim_end());
    let is_apart = above.last().is_none_or(|it| is_blank(it));
    let has_overline = is_apart && !has_words(line(0)) && line(0) == line(2);
    let (title, rule) = if has_overline { (line(1), line(2)) } else { (line(0), line(1)) };
    if !has_words(title) || is_item(title) || PATTERNS[5].is_match(title) {
        return None;
    }
    let marks = title.len() - title.trim_start_matches(['#', '=']).len();
    // A short row of `~` starts a fenced block.
    let least = |mark| if mark == '~' { title.chars().count().max(4) } else { 3 };
    let underline = "=-~^*+"
        .chars()
        .find(|&mark| marks == 0 && rule.len() >= least(mark) && rule.chars().all(|it| it == mark));
    if let Some(mark) = underline {
        underlines.extend((!underlines.contains(&mark)).then_some(mark));
        let level = underlines.iter().position(|it| *it == mark)? + 1;
        return Some((2 + usize::from(has_overline), level));
    }
    let level = match () {
        () if has_overline => return None,
        () if marks > 0 => marks,
        () if PATTERNS[3].is_match(title) && !title.ends_with('.') => 2,
        () if is_label(title, above, &lines[1..]) => LABEL,
        () => return None,
    };
    Some((1, level))
}

/// Whether it is a heading with no markup for one: in bold, before a colon, or alone above a list.
fn is_label(line: &str, above: &[&str], below: &[&str]) -> bool {
    let [first, next] = [above, below].map(|it| it.iter().copied().find(|it| !is_blank(it)));
    let is_apart = above.last().is_none_or(|it| is_blank(it));
    let is_in_a_paragraph =
        !is_apart && above.last().is_some_and(|it| !is_item(it) && indent(it) == 0);
    let opens_a_list = next.is_some_and(|it| is_item(it) && indent(it) >= indent(line));
    let opens_code = next.is_some_and(|it| PATTERNS[5].is_match(it) || indent(it) > 0);
    let is_bold = ["**", "__"].iter().any(|it| line.starts_with(it) && line.ends_with(it));
    let is_marked = is_bold || line.ends_with(':') && (opens_a_list || !opens_code);
    first.is_none_or(|it| indent(line) <= indent(it))
        && (is_bold || !is_in_a_paragraph)
        && (is_marked || is_apart && opens_a_list && !line.ends_with(['.', '!']))
}

fn kind(title: &str, parents: &[Title<'_>], below: &[&str]) -> Kind {
    let [unreleased, starts_with_version, has_version, ..] = &*PATTERNS;
    // Some projects name the next version, and say in a short line below that it is not out yet.
    let below = below.iter().map(|it| it.trim()).find(|it| has_words(it));
    let below = below.filter(|it| {
        !is_item(it) && !it.starts_with(['#', '=']) && it.split_whitespace().count() <= 4
    });
    let is_in_unreleased = parents.iter().any(|it| it.kind == Kind::Unreleased);
    let is_version =
        starts_with_version.is_match(title) || has_version.is_match(title) && !is_in_unreleased;
    match () {
        () if unreleased.is_match(title) => Kind::Unreleased,
        () if !is_version => Kind::Other,
        () if below.is_some_and(|it| unreleased.is_match(it)) => Kind::Unreleased,
        () => Kind::Release,
    }
}

pub(super) fn without_last_blanks<'a, 'b>(lines: &'b [&'a str]) -> &'b [&'a str] {
    &lines[..lines.iter().rposition(|it| !is_blank(it)).map_or(0, |last| last + 1)]
}

pub(super) fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

pub(super) fn is_item(line: &str) -> bool {
    PATTERNS[4].is_match(line)
}

pub(super) fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

pub(super) fn has_words(line: &str) -> bool {
    text::has_words(line.as_bytes())
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}
