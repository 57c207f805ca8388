//! Expands a word as far as its text allows, and walks the commands inside it.

use rable::{Node, NodeKind};

use super::{LIMIT, Scope, UNKNOWN, Unreadable, Walker, parse};

/// These have no meaning in what an expansion gives, so they are hidden until the word is split.
const SYNTAX: [char; 4] = ['\'', '"', '\\', '#'];
const HIDDEN: [char; 4] = ['\u{e000}', '\u{e001}', '\u{e002}', '\u{e003}'];

fn translate(text: &str, from: [char; 4], to: [char; 4]) -> String {
    text.chars().map(|c| from.iter().position(|it| *it == c).map_or(c, |at| to[at])).collect()
}

impl Walker<'_> {
    pub(super) fn words(&mut self, word: &Node, scope: &Scope) -> Result<Vec<String>, Unreadable> {
        match &word.kind {
            NodeKind::Word { value, .. } | NodeKind::CondTerm { value, .. } => {
                self.expand(value, scope)
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Text in which quotes are ordinary characters, as in a here-document.
    pub(super) fn unquoted(&mut self, text: &str, scope: &Scope) -> Result<String, Unreadable> {
        let (mut word, mut open, mut in_backquotes, mut last) = (String::new(), 0, false, ' ');
        for c in text.chars() {
            match c {
                '(' if open > 0 || last == '$' => open += 1,
                ')' if open > 0 => open -= 1,
                '`' if last != '\\' => in_backquotes = !in_backquotes,
                _ => {}
            }
            word.push(if c == '"' && open == 0 && !in_backquotes { HIDDEN[1] } else { c });
            last = c;
        }
        Ok(self.deeper(|walker| walker.expand(&format!("\"{word}\""), scope))?.join(" "))
    }

    fn expand(&mut self, word: &str, scope: &Scope) -> Result<Vec<String>, Unreadable> {
        let mut text = if word.contains(['$', '`', '(']) {
            self.substitute(word, scope)?
        } else {
            word.into()
        };
        if text == "~" || text.starts_with("~/") {
            text.replace_range(..1, &scope.value("HOME").unwrap_or(UNKNOWN.into()));
        }
        let words = shlex::split(&text).unwrap_or_else(|| vec![UNKNOWN.into()]);
        Ok(words.iter().map(|word| translate(word, HIDDEN, SYNTAX)).collect())
    }

    /// The word with its quotes still in it, and values in place of its expansions.
    fn substitute(&mut self, word: &str, scope: &Scope) -> Result<String, Unreadable> {
        // The parser takes words apart only near the top of the tree, so each is parsed alone.
        // The `=` lets an array literal stand there.
        let alone = parse(&format!("_={word}"))?;
        let parts = alone.iter().flat_map(|node| match &node.kind {
            NodeKind::Command { assignments, words, .. } => {
                assignments.iter().chain(words).collect()
            }
            _ => Vec::new(),
        });
        let parts = parts.flat_map(|word| match &word.kind {
            NodeKind::Word { parts, .. } => parts.as_slice(),
            _ => &[],
        });
        let (mut text, mut has_arithmetic) = (String::new(), false);
        for part in parts {
            let value = match &part.kind {
                NodeKind::WordLiteral { value } | NodeKind::LocaleString { content: value, .. } => {
                    text.push_str(value);
                    continue;
                }
                NodeKind::AnsiCQuote { decoded, .. } => {
                    text.push_str(&format!("'{}'", translate(decoded, SYNTAX, HIDDEN)));
                    continue;
                }
                NodeKind::ParamExpansion { param, op: None, .. } => scope.value(param),
                NodeKind::ParamExpansion { arg: Some(inner), .. } => {
                    self.unquoted(inner, scope).map(|_| None)?
                }
                NodeKind::CommandSubstitution { command, .. } => {
                    let printed = self.node(command, &mut scope.clone(), None)?;
                    printed.map(|text| text.trim_end_matches('\n').to_owned())
                }
                NodeKind::ProcessSubstitution { command, .. } => {
                    self.node(command, &mut scope.clone(), None).map(|_| None)?
                }
                other => {
                    has_arithmetic |= matches!(other, NodeKind::ArithmeticExpansion { .. });
                    None
                }
            };
            let value = value.as_deref().unwrap_or(UNKNOWN);
            self.budget = self.budget.checked_sub(value.len()).ok_or_else(|| {
                Unreadable(format!("it expands to more than the limit of {LIMIT} bytes"))
            })?;
            text.push_str(&translate(value, SYNTAX, HIDDEN));
        }
        if has_arithmetic {
            self.unquoted(&word.replace("$((", "(("), scope)?;
        }
        Ok(text.strip_prefix("_=").unwrap_or(UNKNOWN).to_owned())
    }
}
