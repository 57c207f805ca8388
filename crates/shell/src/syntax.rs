//! A shell script, reduced to what decides which programs it runs.

use std::cell::OnceCell;
use std::rc::Rc;

#[derive(Debug)]
pub enum Node {
    Command {
        assignments: Vec<Word>,
        words: Vec<Word>,
    },
    Redirected(Box<Node>, Vec<Redirect>),
    Pipeline(Vec<Node>),
    List(Vec<(Node, Then)>),
    Subshell(Box<Node>),
    /// Runs any number of times: a branch, a loop's body or a function.
    Maybe(Box<Node>),
    /// Expanded, and not run: a loop's values, a pattern or a test.
    Words(Vec<Word>),
    LoopVariable(String),
}

impl Node {
    pub fn sequence(nodes: impl IntoIterator<Item = Self>) -> Self {
        Self::List(nodes.into_iter().map(|node| (node, Then::Next)).collect())
    }
}

/// What follows a command in a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Then {
    Next,
    And,
    Or,
    Background,
}

#[derive(Debug)]
pub enum Redirect {
    File(Word),
    HereString(Word),
    /// Its text stands on later lines, so it is filled in later.
    HereDocument(Rc<OnceCell<Word>>),
}

pub type Word = Vec<Part>;

#[derive(Debug)]
pub enum Part {
    /// Without its quotes and escapes.
    Text(String),
    Variable {
        name: String,
        quoted: bool,
    },
    Output {
        of: Node,
        quoted: bool,
    },
    /// Its value is not worked out, but the commands inside it run.
    Opaque(Word),
}
