//! Reads bash's syntax in one pass. Nesting is limited, so no input can overflow the stack.

mod compound;
mod redirect;
mod word;

use self::redirect::PendingDocument;
use crate::Unreadable;
use crate::syntax::{Node, Part, Redirect, Then, Word};

const MAX_NESTING: usize = 100;

/// The characters that end a word.
const BREAKS: [char; 10] = [' ', '\t', '\n', ';', '&', '|', '<', '>', '(', ')'];

/// The keywords that end a list of commands.
const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];

type Parsed<T> = Result<T, Unreadable>;

struct Parser<'a> {
    rest: &'a str,
    nesting: usize,
    pending: Vec<PendingDocument>,
    in_substitution: bool,
}

/// The commands before the first fault, which a shell would run, and that fault.
pub fn script(text: &str) -> (Node, Parsed<()>) {
    let (mut parser, mut items) = (Parser::new(text, 0), Vec::new());
    let ended = parser.items(&mut items).and_then(|()| parser.expect_end());
    (Node::List(items), ended)
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, nesting: usize) -> Self {
        Self { rest: text, nesting, pending: Vec::new(), in_substitution: false }
    }

    /// Every recursion goes through here.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            return Err(Unreadable(format!("it nests more than {MAX_NESTING} deep")));
        }
        self.nesting += 1;
        let read = read(self);
        self.nesting -= 1;
        read
    }

    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) =
            self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        taken
    }

    fn at_keyword(&self, keyword: &str) -> bool {
        self.rest.strip_prefix(keyword).is_some_and(|it| it.is_empty() || it.starts_with(BREAKS))
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.skip_blanks();
        self.at_keyword(keyword) && self.eat(keyword)
    }

    fn missing(&self, wanted: &str) -> Unreadable {
        match self.rest.chars().take(20).collect::<String>() {
            found if found.is_empty() => Unreadable(format!("it ends before {wanted}")),
            found => Unreadable(format!("it has {found:?} in place of {wanted}")),
        }
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.missing(&format!("`{text}`"))) }
    }

    fn expect_end(&self) -> Parsed<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(self.missing("a command")) }
    }

    /// Skips a comment too.
    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.rest.starts_with('#') {
            self.take_while(|c| c != '\n');
        }
    }

    fn skip_lines(&mut self) -> Parsed<()> {
        self.skip_blanks();
        while self.eat("\n") {
            self.here_documents()?;
            self.skip_blanks();
        }
        Ok(())
    }

    fn list(&mut self) -> Parsed<Node> {
        let mut items = Vec::new();
        self.items(&mut items).map(|()| Node::List(items))
    }

    /// Reads commands up to whatever closes their list, and leaves that.
    fn items(&mut self, items: &mut Vec<(Node, Then)>) -> Parsed<()> {
        loop {
            self.skip_lines()?;
            let is_closed = CLOSERS.iter().any(|closer| self.at_keyword(closer));
            if is_closed || self.rest.is_empty() || self.rest.starts_with([')', ';']) {
                return Ok(());
            }
            let pipeline = self.pipeline()?;
            let ends_a_case = self.rest.starts_with(";;") || self.rest.starts_with(";&");
            let operators =
                [("&&", Then::And), ("||", Then::Or), ("&", Then::Background), (";", Then::Next)];
            let operator = operators.into_iter().find(|(text, _)| !ends_a_case && self.eat(text));
            items.push((pipeline, operator.map_or(Then::Next, |(_, then)| then)));
            if operator.is_none() && !self.rest.starts_with('\n') {
                return Ok(());
            }
        }
    }

    fn pipeline(&mut self) -> Parsed<Node> {
        // With other options, `time` is the program of that name.
        while self.eat_keyword("!")
            || self.eat_keyword("time -p")
            || (!self.rest.starts_with("time -") && self.eat_keyword("time"))
        {}
        let mut commands = vec![self.command()?];
        while !self.rest.starts_with("||") && (self.eat("|&") || self.eat("|")) {
            self.skip_lines()?;
            commands.push(self.command()?);
        }
        Ok(if commands.len() == 1 { commands.remove(0) } else { Node::Pipeline(commands) })
    }

    /// Reads the blanks after it too.
    fn command(&mut self) -> Parsed<Node> {
        self.nested(|parser| {
            let mut redirects = Vec::new();
            let node = match parser.compound()? {
                Some(node) => {
                    while parser.redirect(&mut redirects)? {}
                    node
                }
                None => parser.simple_command(&mut redirects)?,
            };
            Ok(if redirects.is_empty() { node } else { Node::Redirected(node.into(), redirects) })
        })
    }

    fn simple_command(&mut self, redirects: &mut Vec<Redirect>) -> Parsed<Node> {
        let (mut assignments, mut words) = (Vec::new(), Vec::<Word>::new());
        loop {
            while self.redirect(redirects)? {}
            let assigns = words.is_empty() && starts_with_assignment(self.rest);
            let Some(word) = self.word()? else { break };
            if assigns { &mut assignments } else { &mut words }.push(word);
        }
        if matches!(words.as_slice(), [name] if matches!(name[..], [Part::Text(_)]))
            && self.eat("(")
        {
            return self.function_after_bracket();
        }
        if assignments.is_empty() && words.is_empty() && redirects.is_empty() {
            return Err(self.missing("a command"));
        }
        Ok(Node::Command { assignments, words })
    }
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn starts_with_assignment(text: &str) -> bool {
    let after_name = text.trim_start_matches(is_in_name);
    let index = after_name.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let operator = index.map_or(after_name, |(_, after)| after);
    after_name.len() < text.len() && (operator.starts_with('=') || operator.starts_with("+="))
}
