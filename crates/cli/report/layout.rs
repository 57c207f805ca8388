//! Fits text to the terminal. In a pipe nothing is wrapped or cut, unless `COLUMNS` is set.

use std::time::Duration;

use git_gate_repo::environment;

/// The terminal's width, or `usize::MAX` where there is none.
pub fn width() -> usize {
    let asked = environment::variable("COLUMNS").and_then(|columns| columns.parse().ok());
    let measured = || console::Term::stdout().size_checked().map(|(_, columns)| columns.into());
    asked.or_else(measured).unwrap_or(usize::MAX).max(40)
}

/// Breaks one line between words. The first line keeps its own indent, and the following lines
/// get `indent` spaces. A word that is too long stays whole, so that paths can be copied.
pub fn wrap(line: &str, indent: usize) -> String {
    let (width, mut wrapped, mut column) = (width(), String::new(), 0);
    for word in line.split_inclusive(' ') {
        if column > indent && column + console::measure_text_width(word.trim_end()) > width {
            wrapped.truncate(wrapped.trim_end().len());
            wrapped += &format!("\n{:indent$}", "");
            column = indent;
        }
        wrapped += word;
        column += console::measure_text_width(word);
    }
    wrapped
}

/// Indents and wraps each line of other people's text.
pub fn paragraph(said: &str, indent: usize) -> Vec<String> {
    let said = git_gate_core::text::terminal(said);
    let line = |line| wrap(format!("{:indent$}{line}", "").trim_end(), indent);
    said.trim().lines().map(line).collect()
}

/// `start` and a command, on one line if they fit. The command is never broken.
pub fn with_command(start: &str, command: &str, indent: usize) -> String {
    let line = format!("{start} {command}");
    if console::measure_text_width(&line) <= width() {
        return line;
    }
    format!("{}\n{:indent$}{command}", wrap(start, indent), "")
}

/// Joins blocks of lines, with a blank line between those that are not empty.
pub fn blocks(blocks: impl IntoIterator<Item = Vec<String>>) -> String {
    let blocks = blocks.into_iter().filter(|block| !block.is_empty());
    blocks.map(|block| block.join("\n")).collect::<Vec<_>>().join("\n\n")
}

pub fn duration(took: Duration) -> String {
    match took.as_secs() {
        0..60 => format!("{:.1}s", took.as_secs_f64()),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}
