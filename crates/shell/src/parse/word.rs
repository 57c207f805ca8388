//! Words: their quotes, their variables, and the commands inside them.

use std::mem;

use super::{BREAKS, Parsed, Parser, is_in_name};
use crate::syntax::{Node, Part, Word};

fn push(word: &mut Word, text: &str) {
    match word.last_mut() {
        Some(Part::Text(last)) => last.push_str(text),
        _ => word.push(Part::Text(text.to_owned())),
    }
}

fn push_char(word: &mut Word, c: char) {
    push(word, c.encode_utf8(&mut [0; 4]));
}

impl Parser<'_> {
    /// `None` if an operator or the end comes next.
    pub(super) fn word(&mut self) -> Parsed<Option<Word>> {
        self.skip_blanks();
        self.word_here()
    }

    pub(super) fn required_word(&mut self) -> Parsed<Word> {
        self.word()?.ok_or_else(|| self.missing("a word"))
    }

    pub(super) fn word_here(&mut self) -> Parsed<Option<Word>> {
        let mut word = Word::new();
        if (self.at_keyword("~") || self.rest.starts_with("~/")) && self.eat("~") {
            word.push(Part::Variable { name: "HOME".into(), quoted: true });
        }
        loop {
            let is_pattern = ["?(", "*(", "+(", "@(", "!("].iter().any(|start| self.eat(start));
            if is_pattern {
                word.push(Part::Opaque(self.enclosed(Some('('), ')', false)?));
            } else if self.eat("<(") || self.eat(">(") {
                let of = self.substitution(")")?;
                word.push(Part::Opaque(vec![Part::Output { of, quoted: true }]));
            } else if !word.is_empty() && self.eat("=(") {
                push(&mut word, "=");
                word.push(Part::Opaque(self.nested(Self::array)?));
            } else if self.rest.is_empty() || self.rest.starts_with(BREAKS) {
                return Ok(Some(word).filter(|word| !word.is_empty()));
            } else {
                self.unquoted_part(&mut word)?;
            }
        }
    }

    fn array(&mut self) -> Parsed<Word> {
        let mut parts = Word::new();
        self.skip_lines()?;
        while !self.eat(")") {
            parts.extend(self.required_word()?);
            self.skip_lines()?;
        }
        Ok(parts)
    }

    fn unquoted_part(&mut self, word: &mut Word) -> Parsed<()> {
        if self.eat("'") {
            push(word, self.take_while(|c| c != '\''));
            self.expect("'")
        } else if self.eat("\"") || self.eat("$\"") {
            push(word, "");
            while !self.rest.is_empty() && !self.rest.starts_with('"') {
                self.part(word, Some("$`\\\""))?;
            }
            self.expect("\"")
        } else if self.eat("$'") {
            self.c_string(word)
        } else {
            self.part(word, None)
        }
    }

    /// One character or one expansion. Within quotes, `escaped` lists what a backslash escapes.
    fn part(&mut self, word: &mut Word, escaped: Option<&str>) -> Parsed<()> {
        match self.next() {
            Some('$') => match self.after_dollar(escaped.is_some())? {
                Some(part) => word.push(part),
                None => push(word, "$"),
            },
            Some('`') => {
                let of = self.backquoted(escaped.unwrap_or("$`\\"))?;
                word.push(Part::Output { of, quoted: escaped.is_some() });
            }
            Some('\\') if self.eat("\n") => {}
            Some('\\') if self.rest.starts_with(|c| escaped.is_none_or(|it| it.contains(c))) => {
                self.next().into_iter().for_each(|c| push_char(word, c));
            }
            other => other.into_iter().for_each(|c| push_char(word, c)),
        }
        Ok(())
    }

    /// `None` for a `$` that starts no expansion.
    fn after_dollar(&mut self, quoted: bool) -> Parsed<Option<Part>> {
        let variable = |name: &str| Part::Variable { name: name.to_owned(), quoted };
        Ok(Some(if let Some(inside) = self.arithmetic()? {
            Part::Opaque(inside)
        } else if self.eat("(") {
            Part::Output { of: self.substitution(")")?, quoted }
        } else if self.eat("{ ") || self.eat("{\n") || self.eat("{|") {
            Part::Output { of: self.substitution("}")?, quoted }
        } else if self.eat("{") {
            let name = self.take_while(is_in_name);
            if self.eat("}") {
                variable(name)
            } else {
                Part::Opaque(self.enclosed(None, '}', quoted)?)
            }
        } else if self.eat("[") {
            Part::Opaque(self.enclosed(Some('['), ']', quoted)?)
        } else if self.rest.starts_with(|c: char| c.is_ascii_digit() || "@*#?-$!".contains(c)) {
            variable(&String::from_iter(self.next()))
        } else if self.rest.starts_with(is_in_name) {
            variable(self.take_while(is_in_name))
        } else {
            return Ok(None);
        }))
    }

    /// What is inside `((...))`. `None` for anything else, such as `((a); b)`.
    pub(super) fn arithmetic(&mut self) -> Parsed<Option<Word>> {
        let Some(inside) = self.rest.strip_prefix("((") else { return Ok(None) };
        let mut open = 1;
        let closes = |c| {
            open += i32::from(c == '(') - i32::from(c == ')');
            open == 0
        };
        if !inside.find(closes).is_some_and(|at| inside[at..].starts_with("))")) {
            return Ok(None);
        }
        self.rest = inside;
        let parts = self.enclosed(Some('('), ')', true)?;
        self.expect(")").map(|()| Some(parts))
    }

    /// The parts up to the bracket that closes the one just read.
    fn enclosed(&mut self, open: Option<char>, close: char, quoted: bool) -> Parsed<Word> {
        self.nested(|parser| {
            let (mut parts, mut depth) = (Word::new(), 1);
            while depth > 0 {
                let next = parser.rest.chars().next();
                let next = next.ok_or_else(|| parser.missing(&format!("`{close}`")))?;
                depth += i32::from(Some(next) == open) - i32::from(next == close);
                if quoted && parser.eat("'") {
                    // Here single quotes pair up, but do not keep a command from running.
                    let text = parser.take_while(|c| c != '\'');
                    parser.expect("'")?;
                    parts.extend(parser.expanding(text).unwrap_or_default());
                } else {
                    parser.unquoted_part(&mut parts)?;
                }
            }
            Ok(parts)
        })
    }

    fn substitution(&mut self, closer: &str) -> Parsed<Node> {
        let (pending, was) =
            (mem::take(&mut self.pending), mem::replace(&mut self.in_substitution, true));
        let list = self.nested(|parser| parser.list_before(closer));
        self.pending.splice(..0, pending);
        self.in_substitution = was;
        list
    }

    fn backquoted(&mut self, escaped: &str) -> Parsed<Node> {
        let mut script = String::new();
        while !self.eat("`") {
            match self.next().ok_or_else(|| self.missing("a closing backquote"))? {
                '\\' if self.rest.starts_with(|c| escaped.contains(c)) => {
                    script.extend(self.next())
                }
                other => script.push(other),
            }
        }
        let mut inner = Parser::new(&script, self.nesting);
        let list = inner.nested(Parser::list)?;
        inner.expect_end().map(|()| list)
    }

    /// Text in which expansions count and quotes do not, as in a here-document.
    pub(super) fn expanding(&self, text: &str) -> Parsed<Word> {
        Parser::new(text, self.nesting).nested(|inner| {
            let mut word = Word::new();
            while !inner.rest.is_empty() {
                inner.part(&mut word, Some("$`\\"))?;
            }
            Ok(word)
        })
    }

    /// What follows `$'`.
    fn c_string(&mut self, word: &mut Word) -> Parsed<()> {
        push(word, "");
        while !self.eat("'") {
            let next = self.next().ok_or_else(|| self.missing("`'`"))?;
            let meant = if next == '\\' { self.c_escape() } else { Some(next) };
            push_char(word, meant.unwrap_or(char::REPLACEMENT_CHARACTER));
        }
        Ok(())
    }

    /// `None` for an escape that is not worked out.
    fn c_escape(&mut self) -> Option<char> {
        let (radix, most) = if self.rest.starts_with(|c: char| c.is_digit(8)) {
            (8, 3)
        } else {
            match self.next()? {
                'x' => (16, 2),
                'u' => (16, 4),
                'U' => (16, 8),
                'n' => return Some('\n'),
                't' => return Some('\t'),
                other => return Some(other).filter(|c| !c.is_ascii_alphabetic()),
            }
        };
        let length = self.rest.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let digits;
        (digits, self.rest) = self.rest.split_at(length);
        char::from_u32(u32::from_str_radix(digits, radix).ok()?)
    }
}
