//! Finds every program that a shell command line would run, without running any.

pub mod options;
mod scope;
mod words;
mod wrappers;

use std::collections::BTreeMap;
use std::path::Path;

use rable::{ListItem, ListOperator, Node, NodeKind};

pub use self::scope::Scope;
use self::wrappers::Inner;

/// Stands for text that only running the command would tell.
pub const UNKNOWN: &str = "\u{fffd}";

/// The most bytes that are parsed.
const LIMIT: usize = 256 << 10;

const MAX_DEPTH: usize = 200;

/// The parser recurses on brackets with no bound of its own, and an overflow would let the command
/// run. [`STACK`] holds this many. Only the part of it that is used takes memory.
const MAX_BRACKETS: usize = 8192;
pub const STACK: usize = 512 << 20;

/// Whether an ordinary stack is enough to read it. Variables can make a short script long.
pub fn is_small(script: &str) -> bool {
    script.len() <= 512 && brackets(script) <= 8 && !script.contains('$')
}

fn brackets(script: &str) -> usize {
    script.matches(['(', '{', '[']).count()
}

pub fn is_known(text: &str) -> bool {
    !text.contains(UNKNOWN)
}

/// Why a command line could not be followed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unreadable(pub String);

/// One run of a program, with its wrappers taken off.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// Without its folder.
    pub program: &'a str,
    pub args: &'a [String],
    pub scope: &'a Scope,
    pub stdin: Option<&'a str>,
}

/// What a command reads or prints, where its text alone tells.
type Stream = Option<String>;

/// Gives `visit` each call, in the order in which they stand.
pub fn walk(script: &str, dir: &Path, visit: &mut dyn FnMut(Call<'_>)) -> Result<(), Unreadable> {
    let mut scope = Scope { dir: Some(dir.to_owned()), variables: BTreeMap::new() };
    Walker { visit, depth: 0, budget: LIMIT }.script(script, &mut scope, None).map(drop)
}

struct Walker<'a> {
    visit: &'a mut dyn FnMut(Call<'_>),
    depth: usize,
    /// How many more bytes expansions may give.
    budget: usize,
}

fn parse(script: &str) -> Result<Vec<Node>, Unreadable> {
    if script.len() > LIMIT {
        return Err(Unreadable(format!("it is longer than the limit of {LIMIT} bytes")));
    }
    if brackets(script) > MAX_BRACKETS {
        return Err(Unreadable(format!("it opens more than {MAX_BRACKETS} brackets")));
    }
    rable::parse(script, true).map_err(|error| Unreadable(error.to_string()))
}

impl Walker<'_> {
    fn deeper<T>(
        &mut self,
        step: impl FnOnce(&mut Self) -> Result<T, Unreadable>,
    ) -> Result<T, Unreadable> {
        if self.depth == MAX_DEPTH {
            return Err(Unreadable(format!("it nests more than {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }

    fn script(
        &mut self,
        text: &str,
        scope: &mut Scope,
        stdin: Stream,
    ) -> Result<Stream, Unreadable> {
        let nodes = parse(text)?;
        let mut printed = None;
        for node in &nodes {
            printed = self.node(node, scope, stdin.clone())?;
        }
        Ok(printed.filter(|_| nodes.len() == 1))
    }

    fn node(
        &mut self,
        node: &Node,
        scope: &mut Scope,
        stdin: Stream,
    ) -> Result<Stream, Unreadable> {
        self.deeper(|walker| walker.step(node, scope, stdin))
    }

    fn step(
        &mut self,
        node: &Node,
        scope: &mut Scope,
        stdin: Stream,
    ) -> Result<Stream, Unreadable> {
        use NodeKind as Kind;
        let (maybe, redirects): (Vec<&Node>, &[Node]) = match &node.kind {
            Kind::Command { assignments, words, redirects } => {
                let stdin = self.redirects(redirects, scope)?.or(stdin);
                return self.command(assignments, words, scope, stdin);
            }
            Kind::Pipeline { commands, .. } => {
                let pipe = |stdin, command| self.node(command, &mut scope.clone(), stdin);
                return commands.iter().try_fold(stdin, pipe);
            }
            Kind::List { items } => return self.list(items, scope).map(|()| None),
            Kind::Subshell { body, redirects } => {
                let stdin = self.redirects(redirects, scope)?.or(stdin);
                return self.node(body, &mut scope.clone(), stdin);
            }
            Kind::BraceGroup { body, redirects } => {
                let stdin = self.redirects(redirects, scope)?.or(stdin);
                return self.node(body, scope, stdin);
            }
            Kind::Negation { pipeline } | Kind::Time { pipeline, .. } => {
                return self.node(pipeline, scope, stdin);
            }
            Kind::If { condition, then_body, else_body, redirects } => {
                self.node(condition, scope, None)?;
                ([then_body].into_iter().chain(else_body).map(AsRef::as_ref).collect(), redirects)
            }
            Kind::While { condition, body, redirects }
            | Kind::Until { condition, body, redirects } => (vec![condition, body], redirects),
            Kind::For { var, words, body, redirects }
            | Kind::Select { var, words, body, redirects } => {
                scope.variables.insert(var.clone(), UNKNOWN.into());
                (words.iter().flatten().chain([&**body]).collect(), redirects)
            }
            Kind::ForArith { body, redirects, .. } | Kind::ConditionalExpr { body, redirects } => {
                (vec![body], redirects)
            }
            Kind::Case { word, patterns, redirects } => {
                let arms = patterns.iter().flat_map(|arm| arm.patterns.iter().chain(&arm.body));
                ([&**word].into_iter().chain(arms).collect(), redirects)
            }
            Kind::Function { body: inner, .. }
            | Kind::Coproc { command: inner, .. }
            | Kind::UnaryTest { operand: inner, .. }
            | Kind::CondNot { operand: inner }
            | Kind::CondParen { inner } => (vec![inner], &[]),
            Kind::BinaryTest { left, right, .. }
            | Kind::CondAnd { left, right }
            | Kind::CondOr { left, right } => (vec![left, right], &[]),
            Kind::ArithmeticCommand { raw_content, .. } => {
                return self.unquoted(raw_content, scope).map(|_| None);
            }
            _ => return self.words(node, scope).map(|_| None),
        };
        self.redirects(redirects, scope)?;
        for branch in maybe {
            let mut taken = scope.clone();
            self.node(branch, &mut taken, None)?;
            scope.or(&taken);
        }
        Ok(None)
    }

    fn list(&mut self, items: &[ListItem], scope: &mut Scope) -> Result<(), Unreadable> {
        // A long list is a deep tree.
        let mut rest: Vec<_> = items.iter().rev().map(|it| (&it.command, it.operator)).collect();
        // The scope after the commands of this `&&` or `||` chain that are sure to have run.
        let mut sure: Option<Scope> = None;
        while let Some((node, then)) = rest.pop() {
            if let NodeKind::List { items } = &node.kind {
                rest.extend(items.iter().rev().map(|it| (&it.command, it.operator.or(then))));
                continue;
            }
            if then == Some(ListOperator::Background) {
                self.node(node, &mut scope.clone(), None)?;
            } else {
                self.node(node, scope, None)?;
            }
            if let Some(sure) = sure.as_ref().filter(|_| then != Some(ListOperator::And)) {
                scope.or(sure);
            }
            let chained = matches!(then, Some(ListOperator::And | ListOperator::Or));
            sure = chained.then(|| sure.unwrap_or_else(|| scope.clone()));
        }
        Ok(())
    }

    /// Gives the here-document or here-string among them.
    fn redirects(&mut self, redirects: &[Node], scope: &Scope) -> Result<Stream, Unreadable> {
        let mut stdin = None;
        for redirect in redirects {
            match &redirect.kind {
                NodeKind::HereDoc { content, quoted: true, .. } => stdin = Some(content.clone()),
                NodeKind::HereDoc { content, .. } => stdin = Some(self.unquoted(content, scope)?),
                NodeKind::Redirect { op, target, .. } => {
                    let target = self.words(target, scope)?.join(" ");
                    stdin = (op == "<<<").then_some(target).or(stdin);
                }
                _ => {}
            }
        }
        Ok(stdin)
    }

    fn command(
        &mut self,
        assignments: &[Node],
        words: &[Node],
        scope: &mut Scope,
        stdin: Stream,
    ) -> Result<Stream, Unreadable> {
        let mut line = Vec::new();
        for word in words {
            line.extend(self.words(word, scope)?);
        }
        let mut own = (!line.is_empty() && !assignments.is_empty()).then(|| scope.clone());
        let scope = own.as_mut().unwrap_or(scope);
        for assignment in assignments {
            let assignment = self.words(assignment, scope)?.join(" ");
            scope.assign(&assignment);
        }
        self.run(&line, scope, stdin)
    }

    fn run(
        &mut self,
        line: &[String],
        scope: &mut Scope,
        stdin: Stream,
    ) -> Result<Stream, Unreadable> {
        let Some((program, args)) = line.split_first() else { return Ok(None) };
        let program = program.rsplit('/').next().unwrap_or(program);
        let mut operands = args.iter().filter(|arg| !arg.starts_with('-'));
        match program {
            "cd" if args.is_empty() => scope.enter(&scope.value("HOME").unwrap_or(UNKNOWN.into())),
            "cd" | "pushd" | "popd" => scope.enter(operands.next().map_or(UNKNOWN, String::as_str)),
            "export" | "declare" | "typeset" | "local" | "readonly" => {
                operands.for_each(|word| _ = scope.assign(word));
            }
            "read" | "unset" => {
                scope.variables.extend(operands.map(|name| (name.clone(), UNKNOWN.into())));
            }
            "echo" => {
                let said = args.iter().skip_while(|arg| matches!(arg.as_str(), "-n" | "-e"));
                return Ok(Some(said.cloned().collect::<Vec<_>>().join(" ")));
            }
            "printf" => {
                let said: Vec<_> =
                    args.iter().filter(|arg| !arg.starts_with('%')).cloned().collect();
                return Ok(Some(said.join("\n").replace("\\n", "\n").replace('%', UNKNOWN)));
            }
            "cat" if operands.next().is_none() => return Ok(stdin),
            "eval" => return self.deeper(|walker| walker.script(&args.join(" "), scope, stdin)),
            "command" | "builtin" if args.first().is_some_and(|arg| !arg.starts_with('-')) => {
                return self.deeper(|walker| walker.run(args, scope, stdin));
            }
            _ => {
                (self.visit)(Call { program, args, scope, stdin: stdin.as_deref() });
                let mut scope = scope.clone();
                for inner in wrappers::unwrap(program, args, &mut scope, stdin.as_deref()) {
                    self.deeper(|walker| match &inner {
                        Inner::Line(line) => walker.run(line, &mut scope, stdin.clone()),
                        Inner::Script(script) => walker.script(script, &mut scope, None),
                    })?;
                }
            }
        }
        Ok(None)
    }
}
