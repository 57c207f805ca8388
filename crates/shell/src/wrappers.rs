//! Programs that run another program, or a script.

use super::{Scope, UNKNOWN};
use crate::options::Options;

pub enum Inner {
    Line(Vec<String>),
    Script(String),
}

/// The program, its options that take a value, and how many words stand before the command.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("arch", "", 0),
    ("busybox", "", 0),
    ("caffeinate", "-t -w", 0),
    ("chronic", "", 0),
    ("chrt", "", 1),
    ("command", "", 0),
    ("direnv", "", 2),
    ("doas", "-u -C", 0),
    ("env", "-u --unset -C --chdir -S --split-string -P -a --argv0", 0),
    ("exec", "-a", 0),
    ("flock", "-w --timeout -E --conflict-exit-code", 1),
    ("gtimeout", "-k --kill-after -s --signal", 1),
    ("ionice", "-c --class -n --classdata", 0),
    ("nice", "-n --adjustment", 0),
    ("noglob", "", 0),
    ("nohup", "", 0),
    ("setsid", "", 0),
    ("stdbuf", "-i --input -o --output -e --error", 0),
    ("sudo", "-u --user -g --group -p --prompt -D --chdir -C -T -U -r -t", 0),
    ("taskset", "", 1),
    ("time", "-f --format -o --output", 0),
    ("timeout", "-k --kill-after -s --signal", 1),
    ("unbuffer", "", 0),
    ("watch", "-n --interval", 0),
    ("xargs", "-I -J -n --max-args -L -P --max-procs -d --delimiter -a --arg-file -s -E", 0),
];

/// What the program would run. Sets in `scope` what it would set for that.
pub fn unwrap(
    program: &str,
    args: &[String],
    scope: &mut Scope,
    stdin: Option<&str>,
) -> Vec<Inner> {
    match program {
        "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" | "fish" => {
            let (options, operands) = Options::leading(args, "-o -O --rcfile --init-file");
            let script = match operands.first() {
                Some(script) if options.has("-c") => Some(script.as_str()),
                Some(file) if file != "-" && !options.has("-s") => None,
                _ => stdin,
            };
            let positional = operands.iter().skip(1).enumerate();
            scope.variables.extend(positional.map(|(at, arg)| (at.to_string(), arg.clone())));
            Vec::from_iter(script.map(|script| Inner::Script(script.into())))
        }
        "su" | "script" => {
            let options = Options::anywhere(args, "-c --command");
            options.values("-c --command").map(|script| Inner::Script(script.into())).collect()
        }
        "trap" => Vec::from_iter(args.first().cloned().map(Inner::Script)),
        "find" => {
            let actions = args.split(|arg| matches!(arg.as_str(), "-exec" | "-execdir" | "-ok"));
            let lines =
                actions.skip(1).flat_map(|it| it.split(|arg| arg == ";" || arg == "+").next());
            lines.map(|line| filled(line, "{}")).collect()
        }
        "aws-vault" | "doppler" | "dotenv" | "mise" | "op" => {
            let line = args.splitn(2, |arg| arg == "--").nth(1);
            Vec::from_iter(line.map(|line| Inner::Line(line.to_vec())))
        }
        _ => Vec::from_iter(wrapped(program, args, scope)),
    }
}

fn wrapped(program: &str, args: &[String], scope: &mut Scope) -> Option<Inner> {
    let (_, valued, skipped) = WRAPPERS.iter().find(|(name, ..)| *name == program)?;
    let (options, operands) = Options::leading(args, valued);
    let line = operands.iter().skip(*skipped).skip_while(|word| *word == "-" || scope.assign(word));
    let mut line: Vec<_> = line.cloned().collect();
    match program {
        "env" => {
            options.values("-C --chdir").for_each(|dir| scope.enter(dir));
            if let Some(split) = options.value("-S --split-string") {
                line.splice(..0, ["env".to_owned()].into_iter().chain(shlex::split(split)?));
            }
        }
        "sudo" => options.values("-D --chdir").for_each(|dir| scope.enter(dir)),
        "flock" if line.first()? == "-c" => return line.pop().map(Inner::Script),
        "watch" => return Some(Inner::Script(line.join(" "))),
        "xargs" => match options.value("-I -J") {
            Some(placeholder) => return Some(filled(&line, placeholder)),
            None => line.push(UNKNOWN.into()),
        },
        _ => {}
    }
    Some(Inner::Line(line))
}

fn filled(line: &[String], placeholder: &str) -> Inner {
    Inner::Line(line.iter().map(|word| word.replace(placeholder, UNKNOWN)).collect())
}
