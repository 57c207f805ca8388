//! Expands a word as far as its text allows, and walks the commands inside it.

use crate::syntax::{Part, Word};
use crate::walk::Walker;
use crate::{Scope, UNKNOWN, Unreadable};

impl Walker<'_> {
    /// The arguments that the word becomes.
    pub(crate) fn expand(&mut self, word: &Word, scope: &Scope) -> Result<Vec<String>, Unreadable> {
        let (mut done, mut open) = (Vec::new(), None::<String>);
        for part in word {
            let (value, quoted) = self.value(part, scope)?;
            let value = value.as_deref().unwrap_or(UNKNOWN);
            self.spend(value.len())?;
            if quoted {
                open.get_or_insert_default().push_str(value);
                continue;
            }
            for c in value.chars() {
                match c {
                    ' ' | '\t' | '\n' => done.extend(open.take()),
                    c => open.get_or_insert_default().push(c),
                }
            }
        }
        done.extend(open);
        Ok(done)
    }

    /// The word as one text, as in an assignment.
    pub(crate) fn text(&mut self, word: &Word, scope: &Scope) -> Result<String, Unreadable> {
        let mut text = String::new();
        for part in word {
            let value = self.value(part, scope)?.0.unwrap_or(UNKNOWN.into());
            self.spend(value.len())?;
            text += &value;
        }
        Ok(text)
    }

    /// Its value if that is known, and whether it stays one argument.
    fn value(&mut self, part: &Part, scope: &Scope) -> Result<(Option<String>, bool), Unreadable> {
        Ok(match part {
            Part::Text(text) => (Some(text.clone()), true),
            Part::Variable { name, quoted } => (scope.value(name), *quoted),
            Part::Output { of, quoted } => {
                let printed = self.node(of, &mut scope.clone(), None)?;
                (printed.map(|text| text.trim_end_matches('\n').to_owned()), *quoted)
            }
            Part::Opaque(inside) => {
                self.deeper(|walker| walker.text(inside, scope))?;
                (None, true)
            }
        })
    }
}
