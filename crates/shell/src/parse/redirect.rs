//! Redirections, and the text of here-documents.

use std::cell::OnceCell;
use std::rc::Rc;

use super::{Parsed, Parser};
use crate::syntax::{Part, Redirect, Word};

/// The longer ones come first.
const OPERATORS: [&str; 12] =
    ["<<<", "<<-", "&>>", "<<", "&>", ">>", ">&", "<&", ">|", "<>", "<", ">"];

/// A here-document whose text starts after the next line break.
pub(super) struct PendingDocument {
    delimiter: String,
    expands: bool,
    strips_tabs: bool,
    text: Rc<OnceCell<Word>>,
}

impl Parser<'_> {
    /// Skips blanks, and says whether a redirection came next.
    pub(super) fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> Parsed<bool> {
        self.skip_blanks();
        let rest = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let operator = OPERATORS.into_iter().find(|operator| rest.starts_with(operator));
        // In `merge 12&>log`, the number is an argument.
        let is_argument = rest.starts_with('&') && rest.len() < self.rest.len();
        let is_substitution = rest.starts_with("<(") || rest.starts_with(">(");
        let Some(operator) = operator.filter(|_| !is_argument && !is_substitution) else {
            return Ok(false);
        };
        self.rest = &rest[operator.len()..];
        self.skip_blanks();
        let (start, target) = (self.rest, self.required_word()?);
        redirects.push(match operator {
            "<<<" => Redirect::HereString(target),
            "<<" | "<<-" => {
                let written = &start[..start.len() - self.rest.len()];
                let (quotes, text) = (['\'', '"', '\\'], Rc::default());
                self.pending.push(PendingDocument {
                    delimiter: written.replace(quotes, ""),
                    expands: !written.contains(quotes),
                    strips_tabs: operator == "<<-",
                    text: Rc::clone(&text),
                });
                Redirect::HereDocument(text)
            }
            _ => Redirect::File(target),
        });
        Ok(true)
    }

    /// Reads the texts that start here, after a line break.
    pub(super) fn here_documents(&mut self) -> Parsed<()> {
        for document in std::mem::take(&mut self.pending) {
            let text = self.lines_of(&document);
            let word =
                if document.expands { self.expanding(&text)? } else { vec![Part::Text(text)] };
            document.text.get_or_init(|| word);
        }
        Ok(())
    }

    fn lines_of(&mut self, document: &PendingDocument) -> String {
        let mut text = String::new();
        while !self.rest.is_empty() {
            self.take_while(|c| c == '\t' && document.strips_tabs);
            match self.rest.strip_prefix(&document.delimiter) {
                Some(after) if after.is_empty() || after.starts_with('\n') => {
                    self.rest = after.strip_prefix('\n').unwrap_or(after);
                    break;
                }
                Some(after) if self.in_substitution && after.starts_with(')') => {
                    self.rest = after;
                    break;
                }
                _ => text.extend([self.take_while(|c| c != '\n'), "\n"]),
            }
            self.next();
        }
        text
    }
}
