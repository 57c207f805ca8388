//! The gate's own section in the body of a pull request.

use std::ops::Range;

const START: &str = "<!-- git-gate:start -->";
const END: &str = "<!-- git-gate:end -->";

pub(crate) fn section(lines: &[String]) -> String {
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

pub(crate) fn with_section(body: &str, section: &str) -> String {
    match find_section(body) {
        Some(old) => [&body[..old.start], section, &body[old.end..]].concat(),
        None if section.is_empty() || body.is_empty() => [body, section].concat(),
        None => format!("{body}\n\n{section}"),
    }
}

/// What the author wrote.
pub(crate) fn without_section(body: &str) -> String {
    with_section(body, "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_section_is_replaced_and_the_rest_is_left_as_it_is() {
        let (old, new) = (section(&["- old".into()]), section(&["- new".into()]));
        let edited = format!("Intro\r\n\r\n{}\r\nAdded later", old.replace('\n', "\r\n"));
        assert_eq!(with_section(&edited, &new), format!("Intro\r\n\r\n{new}\r\nAdded later"));
    }

    #[test]
    fn a_stray_marker_takes_none_of_the_authors_text() {
        let body = format!("{START}\nMine, about `{END}`.");
        let once = with_section(&body, &section(&["- a".into()]));
        assert_eq!(without_section(&once), format!("{body}\n\n"));
    }
}
