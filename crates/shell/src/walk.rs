//! Follows a script as a shell would, as far as its text tells.

use crate::syntax::{Node, Redirect, Then, Word};
use crate::wrappers::{self, Inner};
use crate::{Call, Scope, UNKNOWN, Unreadable, parse};

/// The most bytes in a script.
const LIMIT: usize = 256 << 10;

/// The most bytes of scripts and expanded words, in all. Variables can make a short script long.
const WORK_LIMIT: usize = 4 * LIMIT;

/// Bounds the stack. It also counts scripts inside scripts, which the parser sees one at a time.
const MAX_DEPTH: usize = 200;

/// What a command prints, where its text alone tells.
type Stream = Option<String>;

pub(crate) struct Walker<'a> {
    visit: &'a mut dyn FnMut(Call<'_>),
    depth: usize,
    work: usize,
}

impl<'a> Walker<'a> {
    pub fn new(visit: &'a mut dyn FnMut(Call<'_>)) -> Self {
        Self { visit, depth: 0, work: 0 }
    }

    pub fn spend(&mut self, bytes: usize) -> Result<(), Unreadable> {
        self.work += bytes;
        if self.work > WORK_LIMIT {
            return Err(Unreadable(format!("it expands to more than {WORK_LIMIT} bytes")));
        }
        Ok(())
    }

    pub fn deeper<T>(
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

    pub fn script(
        &mut self,
        text: &str,
        scope: &mut Scope,
        stdin: Option<&str>,
    ) -> Result<Stream, Unreadable> {
        if text.len() > LIMIT {
            return Err(Unreadable(format!("it is longer than the limit of {LIMIT} bytes")));
        }
        self.spend(text.len())?;
        let (commands, ended) = parse::script(text);
        let printed = self.node(&commands, scope, stdin)?;
        ended.map(|()| printed)
    }

    pub fn node(
        &mut self,
        node: &Node,
        scope: &mut Scope,
        stdin: Option<&str>,
    ) -> Result<Stream, Unreadable> {
        self.deeper(|walker| match node {
            Node::Command { assignments, words } => {
                walker.command(assignments, words, scope, stdin)
            }
            Node::Redirected(node, redirects) => {
                let given = walker.redirects(redirects, scope)?;
                walker.node(node, scope, given.as_deref().or(stdin))
            }
            Node::Pipeline(commands) => {
                commands.iter().try_fold(stdin.map(str::to_owned), |piped, command| {
                    walker.node(command, &mut scope.clone(), piped.as_deref())
                })
            }
            Node::List(items) => walker.list(items, scope, stdin),
            Node::Subshell(body) => walker.node(body, &mut scope.clone(), stdin),
            Node::Maybe(body) => {
                let mut taken = scope.clone();
                walker.node(body, &mut taken, stdin)?;
                scope.or(&taken);
                Ok(None)
            }
            Node::Words(words) => {
                words.iter().try_for_each(|word| walker.text(word, scope).map(drop)).map(|()| None)
            }
            Node::LoopVariable(name) => {
                scope.variables.insert(name.clone(), UNKNOWN.into());
                Ok(None)
            }
        })
    }

    fn list(
        &mut self,
        items: &[(Node, Then)],
        scope: &mut Scope,
        stdin: Option<&str>,
    ) -> Result<Stream, Unreadable> {
        let mut printed = None;
        // The scope after the commands of this `&&` or `||` chain that are sure to have run.
        let mut sure: Option<Scope> = None;
        for (node, then) in items {
            printed = match then {
                Then::Background => self.node(node, &mut scope.clone(), stdin)?,
                _ => self.node(node, scope, stdin)?,
            };
            if let Some(sure) = sure.as_ref().filter(|_| *then != Then::And) {
                scope.or(sure);
            }
            let chained = matches!(then, Then::And | Then::Or);
            sure = chained.then(|| sure.unwrap_or_else(|| scope.clone()));
        }
        Ok(printed.filter(|_| items.len() == 1))
    }

    /// Gives the here-document or here-string among them.
    fn redirects(&mut self, redirects: &[Redirect], scope: &Scope) -> Result<Stream, Unreadable> {
        let mut stdin = None;
        for redirect in redirects {
            match redirect {
                Redirect::File(name) => _ = self.text(name, scope)?,
                Redirect::HereString(word) => stdin = Some(self.text(word, scope)?),
                Redirect::HereDocument(text) => {
                    stdin = text.get().map(|word| self.text(word, scope)).transpose()?;
                }
            }
        }
        Ok(stdin)
    }

    fn command(
        &mut self,
        assignments: &[Word],
        words: &[Word],
        scope: &mut Scope,
        stdin: Option<&str>,
    ) -> Result<Stream, Unreadable> {
        let mut line = Vec::new();
        for word in words {
            line.extend(self.expand(word, scope)?);
        }
        let mut own = (!line.is_empty() && !assignments.is_empty()).then(|| scope.clone());
        let scope = own.as_mut().unwrap_or(scope);
        for assignment in assignments {
            let assignment = self.text(assignment, scope)?;
            scope.assign(&assignment);
        }
        self.run(&line, scope, stdin)
    }

    fn run(
        &mut self,
        line: &[String],
        scope: &mut Scope,
        stdin: Option<&str>,
    ) -> Result<Stream, Unreadable> {
        let Some((word, args)) = line.split_first() else { return Ok(None) };
        let program = word.rsplit('/').next().unwrap_or(word);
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
            "cat" if operands.next().is_none() => return Ok(stdin.map(str::to_owned)),
            "eval" => return self.deeper(|walker| walker.script(&args.join(" "), scope, stdin)),
            "command" | "builtin" if args.first().is_some_and(|arg| !arg.starts_with('-')) => {
                return self.deeper(|walker| walker.run(args, scope, stdin));
            }
            _ => {
                (self.visit)(Call { program, word, args, scope, stdin });
                let mut scope = scope.clone();
                for inner in wrappers::unwrap(program, args, &mut scope, stdin) {
                    self.deeper(|walker| match &inner {
                        Inner::Line(line) => walker.run(line, &mut scope, stdin),
                        Inner::Script(script) => walker.script(script, &mut scope, None),
                    })?;
                }
            }
        }
        Ok(None)
    }
}
