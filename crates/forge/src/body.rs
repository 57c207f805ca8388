//! The gate's own section in the body of a pull request.

use std::ops::Range;

/// GitHub takes 65,536 characters in a body or a comment.
pub const LIMIT: usize = 65_000;

const START: &str = "<!-- git-gate:start -->";
const END: &str = "<!-- git-gate:end -->";

pub fn section(lines: &[String]) -> String {
    match lines {
        [] => String::new(),
        _ => format!("{START}\n### Follow-ups from review\n\n{}\n{END}", lines.join("\n")),
    }
}

/// Only markers on lines of their own count, so that a body may speak of them.
fn find_section(body: &str) -> Option<Range<usize>> {
    let (mut offset, mut start, mut found) = (0, None, None);
    for line in body.split_inclusive('\n') {
        match line.trim_end() {
            START => start = Some(offset),
            END => found = start.take().map(|start| start..offset + END.len()).or(found),
            _ => {}
        }
        offset += line.len();
    }
    found
}

pub fn with_section(body: &str, section: &str) -> String {
    match find_section(body) {
        // GitHub's editor saves every line with CRLF.
        Some(old) if body[old.clone()].lines().eq(section.lines()) => body.to_owned(),
        Some(old) => [&body[..old.start], section, &body[old.end..]].concat(),
        None if section.is_empty() || body.is_empty() => [body, section].concat(),
        None => format!("{body}\n\n{section}"),
    }
}

/// What the author wrote.
pub fn without_section(body: &str) -> String {
    with_section(body, "")
}

/// The lines as sections that each fit a comment.
pub fn comments(mut lines: &[String]) -> Vec<String> {
    let mut comments = Vec::new();
    while !lines.is_empty() {
        let mut room = LIMIT;
        let fit = lines.iter().take_while(|line| {
            room.checked_sub(line.len() + 1).inspect(|left| room = *left).is_some()
        });
        let (these, rest) = lines.split_at(fit.count().max(1));
        comments.push(section(these));
        lines = rest;
    }
    comments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_reaches_a_comment_that_fits() {
        let lines: Vec<_> = (0..100).map(|n| format!("- {n} {}", "x".repeat(2000))).collect();
        let comments = comments(&lines);
        assert!(comments.iter().all(|comment| comment.len() < 65_536));
        assert_eq!(comments.concat().matches("\n- ").count(), 100);
    }

    #[test]
    fn the_section_is_replaced_and_the_rest_is_left_as_it_is() {
        let (old, new) = (section(&["- old".into()]), section(&["- new".into()]));
        let edited = format!("Intro\r\n\r\n{}\r\nAdded later", old.replace('\n', "\r\n"));
        assert_eq!(with_section(&edited, &new), format!("Intro\r\n\r\n{new}\r\nAdded later"));
        assert_eq!(with_section(&edited, &old), edited);
    }

    #[test]
    fn a_stray_marker_takes_none_of_the_authors_text() {
        let body = format!("{START}\nMine, about `{END}`.");
        let once = with_section(&body, &section(&["- a".into()]));
        assert_eq!(without_section(&once), format!("{body}\n\n"));
    }
}
