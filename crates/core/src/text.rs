//! Keeps other people's text inert in a terminal, a CI job's log, a shell command and Markdown.

fn is_invisible_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// For a terminal: lines and tabs stay, and other control characters are shown as escapes.
pub fn terminal(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_invisible_control(c) && !matches!(c, '\n' | '\t') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// As [`terminal`], on one line, so that the text cannot pass for a line of ours.
pub fn line(text: &str) -> String {
    terminal(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A program's output without its colours and other terminal codes.
pub fn without_colour(output: &str) -> std::borrow::Cow<'_, str> {
    static CODES: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        let codes =
            r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-~]|[=>78M])";
        regex::Regex::new(codes).expect("it is valid")
    });
    if output.contains('\x1b') { CODES.replace_all(output, "") } else { output.into() }
}

/// The first lines, as many as fit into `limit` characters.
pub fn clip_lines(text: &str, limit: usize) -> String {
    let clipped = clip(text, limit);
    match clipped.rsplit_once('\n').filter(|_| clipped != text) {
        Some((whole, _)) => format!("{whole}\n…"),
        None => clipped,
    }
}

/// At most `limit` characters, ending in an ellipsis if any were cut.
pub fn clip(text: &str, limit: usize) -> String {
    match text.chars().nth(limit) {
        Some(_) => text.chars().take(limit.saturating_sub(1)).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// For a CI runner, which obeys a line that starts with `::` or that holds `##[` anywhere.
pub fn job_log(text: &str) -> String {
    let inert = |line: &str| {
        let is_command = line.trim_start().starts_with("::");
        if is_command { line.replacen("::", r"\::", 1) } else { line.to_owned() }
    };
    text.replace("##[", r"##\[").split_inclusive('\n').map(inert).collect()
}

/// One word of a shell command, which still means the same once [`terminal`] has shown it.
pub fn shell(text: &str) -> String {
    let text = text.replace('\0', "");
    let quoted = |it: &str| shlex::try_quote(it).expect("only NUL cannot be quoted").into_owned();
    let is_hidden = |c| is_invisible_control(c) && c != '\n';
    let spelled = text.matches(is_hidden).map(|hidden| {
        let octal: String = hidden.bytes().map(|byte| format!(r"\{byte:03o}")).collect();
        format!(r#""$(printf '{octal}')""#)
    });
    let pieces = text.split(is_hidden).zip(spelled.chain([String::new()]));
    pieces.map(|(plain, spelled)| quoted(plain) + &spelled).collect()
}

/// One line of Markdown that holds no mention, issue reference, link or HTML.
///
/// A zero-width space breaks up references, because a forge also looks for closing keywords in
/// the raw text when a PR body becomes a commit message.
pub fn markdown(text: &str) -> String {
    let mut inert = String::with_capacity(text.len());
    for c in line(text).chars() {
        match c {
            '<' => inert.push_str("&lt;"),
            '>' => inert.push_str("&gt;"),
            '&' => inert.push_str("&amp;"),
            '@' => inert.push_str("@\u{200b}"),
            '#' | '!' => inert.extend(['\\', c, '\u{200b}']),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => inert.extend(['\\', c]),
            _ => inert.push(c),
        }
    }
    [("://", ":\u{200b}//"), ("www.", "www\u{200b}.")]
        .into_iter()
        .chain([("H-", "H\u{200b}-"), ("gh-", "gh\u{200b}-"), ("Gh-", "Gh\u{200b}-")])
        .fold(inert, |text, (link, broken)| text.replace(link, broken))
}

/// Some editors put a byte order mark at the start of a file.
pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// `1 blocker`, `2 blockers`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// `a, b, c`.
pub fn list(items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Blank lines and brackets are in every change, and so tell none from another.
pub(crate) fn has_words(line: &[u8]) -> bool {
    line.iter().any(|it| it.is_ascii_alphanumeric() || !it.is_ascii())
}

/// The time of day, as in `17:00:05 UTC`.
pub fn time(at: jiff::Timestamp) -> String {
    at.strftime("%H:%M:%S UTC").to_string()
}

/// The word that stands for a plain enum value in JSON.
pub fn wire_name(value: &impl serde::Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|name| name.as_str().map(str::to_owned))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const HOSTILE: &str = r"([\x00-\x7f\u{80}-\u{a0}\u{2028}-\u{202f}é]|::|##\[|<!--|\n){0,40}";

    proptest! {
        #[test]
        fn nothing_that_is_shown_is_obeyed(said in HOSTILE) {
            let is_live = |c| is_invisible_control(c) && !matches!(c, '\n' | '\t');
            prop_assert!(!terminal(&said).contains(is_live));
            prop_assert!(!line(&said).contains(is_invisible_control));
            prop_assert_eq!(terminal(&shell(&said)), shell(&said));

            let log = job_log(&terminal(&said));
            prop_assert!(!log.contains("##["));
            prop_assert!(log.lines().all(|line| !line.trim_start().starts_with("::")));

            let page = markdown(&said).replace("@\u{200b}", "").replace("#\u{200b}", "");
            prop_assert!(!page.contains(['<', '>', '@', '#', '\n']));
        }
    }

    #[test]
    fn escape_sequences_and_direction_overrides_are_shown_not_obeyed() {
        assert_eq!(terminal("a\x1b[2J\u{202e}b\r\nc\rd"), "a\\u{1b}[2J\\u{202e}b\nc\\rd");
        assert_eq!(line("title\nci: SUCCESS"), "title ci: SUCCESS");
    }

    #[test]
    fn markdown_holds_no_reference_or_marker() {
        let inert = markdown("@octocat fixes #12, GH-3, https://x.test/issues/4 <!-- end -->");
        for live in ["@octocat", "#12", "GH-3", "https://", "<!--", "-->"] {
            assert!(!inert.contains(live), "{live} in {inert}");
        }
    }

    #[test]
    fn a_shell_word_reads_back_as_itself() {
        for word in ["plain", "a b", "$(x)", "it's", "", "#12"] {
            assert_eq!(shlex::split(&shell(word)).unwrap(), [word]);
        }
    }
}
