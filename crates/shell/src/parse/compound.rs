//! Commands that hold other commands: groups, branches, loops, functions and tests.

use super::{Parsed, Parser, is_in_name};
use crate::syntax::Node;

impl Parser<'_> {
    /// `None` if a simple command comes next.
    pub(super) fn compound(&mut self) -> Parsed<Option<Node>> {
        self.skip_blanks();
        Ok(Some(if let Some(inside) = self.arithmetic()? {
            Node::Words(vec![inside])
        } else if self.eat("(") {
            Node::Subshell(self.list_before(")")?.into())
        } else if self.eat_keyword("{") {
            self.list_before("}")?
        } else if self.eat_keyword("if") {
            self.branches()?
        } else if self.eat_keyword("while") || self.eat_keyword("until") {
            maybe(Node::sequence([self.list_before("do")?, self.list_before("done")?]))
        } else if self.eat_keyword("for") || self.eat_keyword("select") {
            self.for_loop()?
        } else if self.eat_keyword("case") {
            self.case()?
        } else if self.eat_keyword("[[") {
            self.test()?
        } else if self.eat_keyword("function") {
            self.function()?
        } else if self.eat_keyword("coproc") {
            self.skip_blanks();
            let after_name = self.rest.trim_start_matches(is_in_name).trim_start_matches(' ');
            if after_name.starts_with(['{', '(']) {
                self.rest = after_name;
            }
            Node::Subshell(self.command()?.into())
        } else {
            return Ok(None);
        }))
    }

    pub(super) fn list_before(&mut self, closer: &str) -> Parsed<Node> {
        let list = self.list()?;
        self.expect(closer).map(|()| list)
    }

    fn branches(&mut self) -> Parsed<Node> {
        let mut nodes = vec![self.list_before("then")?, maybe(self.list()?)];
        while self.eat_keyword("elif") {
            nodes.push(maybe(Node::sequence([self.list_before("then")?, self.list()?])));
        }
        if self.eat_keyword("else") {
            nodes.push(maybe(self.list()?));
        }
        self.expect("fi").map(|()| Node::sequence(nodes))
    }

    fn for_loop(&mut self) -> Parsed<Node> {
        self.skip_blanks();
        let mut values = Vec::from_iter(self.arithmetic()?);
        let variable = self.take_while(is_in_name).to_owned();
        self.skip_lines()?;
        if self.eat_keyword("in") {
            while let Some(value) = self.word()? {
                values.push(value);
            }
        }
        self.eat(";");
        self.skip_lines()?;
        let body = if self.eat_keyword("do") { self.list_before("done")? } else { self.command()? };
        Ok(Node::sequence([Node::Words(values), Node::LoopVariable(variable), maybe(body)]))
    }

    fn case(&mut self) -> Parsed<Node> {
        let mut nodes = vec![Node::Words(vec![self.required_word()?])];
        self.skip_lines()?;
        self.expect("in")?;
        loop {
            self.skip_lines()?;
            if self.eat_keyword("esac") {
                return Ok(Node::sequence(nodes));
            }
            self.eat("(");
            let mut patterns = Vec::new();
            while patterns.is_empty() || self.eat("|") {
                patterns.push(self.required_word()?);
                self.skip_blanks();
            }
            self.expect(")")?;
            nodes.extend([Node::Words(patterns), maybe(self.list()?)]);
            let _ = self.eat(";;&") || self.eat(";;") || self.eat(";&");
        }
    }

    /// Inside `[[ ]]` the shell's operators run nothing, and a regular expression may hold any.
    fn test(&mut self) -> Parsed<Node> {
        let mut words = Vec::new();
        loop {
            // Straight after an operator, `#` starts no comment.
            if self.rest.starts_with([' ', '\t', '\n', '\\']) {
                self.skip_lines()?;
            }
            if self.at_keyword("]]") {
                return self.expect("]]").map(|()| Node::Words(words));
            }
            match self.word_here()? {
                Some(word) => words.push(word),
                None => _ = self.next().ok_or_else(|| self.missing("`]]`"))?,
            }
        }
    }

    fn function(&mut self) -> Parsed<Node> {
        self.required_word()?;
        self.skip_blanks();
        if self.rest.strip_prefix('(').is_some_and(|rest| rest.trim_start().starts_with(')')) {
            self.next();
            return self.function_after_bracket();
        }
        self.skip_lines()?;
        self.command().map(maybe)
    }

    /// What follows `name(`.
    pub(super) fn function_after_bracket(&mut self) -> Parsed<Node> {
        self.skip_blanks();
        self.expect(")")?;
        self.skip_lines()?;
        self.command().map(maybe)
    }
}

fn maybe(node: Node) -> Node {
    Node::Maybe(node.into())
}
