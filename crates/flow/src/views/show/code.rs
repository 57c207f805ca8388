//! The few lines of a file that a finding is about.

use git_gate_core::formats::{Location, Severity};
use git_gate_core::id::{CommitId, GateName};
use git_gate_core::{anchor, text};
use git_gate_repo::Repo;
use schemars::JsonSchema;
use serde::Serialize;

use crate::report::Placed;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Excerpt {
    pub path: String,
    /// The line that the finding names, or else the one that defines its symbol.
    pub line: usize,
    /// The number of the first of `lines`.
    pub start: usize,
    pub lines: Vec<String>,
}

impl Excerpt {
    /// `None` if there is no such text to show.
    pub(super) fn of(repo: &Repo, head: &CommitId, placed: &Placed<'_>) -> Option<Self> {
        let Placed { gate, finding, location, .. } = placed;
        // That is a secret, which must not be printed.
        if **gate == GateName::diff_check() && finding.severity == Severity::Critical {
            return None;
        }
        let Location { path, line } = location.as_ref()?;
        let bytes = repo.read_file(head, path).ok()?.filter(|it| !it.contains(&0))?;
        let file = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = text::without_bom(&file).lines().collect();
        let (at, before, most) = match line {
            Some(line) => ((*line as usize).checked_sub(1).filter(|it| *it < lines.len())?, 3, 7),
            None => {
                let at = anchor::line_of_symbol(&lines, &finding.key)?;
                (at, 0, block_length(&lines[at..]).min(12))
            }
        };
        let start = at.saturating_sub(before);
        let shown = lines[start..]
            .iter()
            .take(most)
            .map(|it| text::clip(&git_gate_review::redact(it), 300));
        Some(Self { path: path.clone(), line: at + 1, start: start + 1, lines: shown.collect() })
    }
}

/// The first line, those that are indented under it, and a closing bracket.
fn block_length(lines: &[&str]) -> usize {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_inside = |line: &&&str| {
        line.trim().is_empty()
            || indent(line) > indent(lines[0])
            || (indent(line) == indent(lines[0]) && line.trim_start().starts_with(['}', ')', ']']))
    };
    let inside: Vec<_> = lines[1..].iter().take_while(is_inside).collect();
    inside.iter().rposition(|line| !line.trim().is_empty()).map_or(1, |last| last + 2)
}

#[test]
fn a_symbol_is_shown_from_its_definition_to_the_end_of_its_block() {
    let file =
        "use a::Total;\n\npub fn Total(\n    a: u8,\n) {\n\n    a\n}\n\nfn subtotal() {}\nx = rate";
    let lines: Vec<_> = file.lines().collect();
    let definition =
        |name| anchor::line_of_symbol(&lines, &format!("a.rs:{name}").parse().unwrap());
    assert_eq!((definition("total"), block_length(&lines[2..])), (Some(2), 6));
    assert_eq!((definition("rate"), block_length(&lines[10..])), (Some(10), 1));
    assert_eq!(definition("tot"), None);
}
