//! Reads another program's arguments, knowing only which of its options take a value.

/// Wherever names are asked for, they are given in one string, with spaces between them.
#[derive(Debug, Default)]
pub struct Options<'a> {
    given: Vec<(String, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
}

fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|it| it == name)
}

impl<'a> Options<'a> {
    /// The options before the first operand, and the arguments from there on.
    pub fn leading(args: &'a [String], valued: &str) -> (Self, &'a [String]) {
        let mut options = Self::default();
        let (rest, _) = options.read(args, valued);
        (options, rest)
    }

    pub fn anywhere(mut args: &'a [String], valued: &str) -> Self {
        let mut options = Self::default();
        while !args.is_empty() {
            let (rest, ended) = options.read(args, valued);
            let operands;
            (operands, args) = rest.split_at(if ended { rest.len() } else { rest.len().min(1) });
            options.operands.extend(operands.iter().map(String::as_str));
        }
        options
    }

    /// Gives what is left, and whether `--` ended the options.
    fn read(&mut self, args: &'a [String], valued: &str) -> (&'a [String], bool) {
        let mut args = args.iter();
        while let Some(arg) = args.as_slice().first().filter(|it| it.starts_with('-') && *it != "-")
        {
            args.next();
            let mut next = || args.next().map(String::as_str);
            if arg == "--" {
                return (args.as_slice(), true);
            } else if arg.starts_with("--") {
                self.given.push(match arg.split_once('=') {
                    Some((name, value)) => (name.to_owned(), Some(value)),
                    None => (arg.clone(), is_among(arg, valued).then(next).flatten()),
                });
                continue;
            }
            for (at, letter) in arg.char_indices().skip(1) {
                let (name, rest) = (format!("-{letter}"), &arg[at + letter.len_utf8()..]);
                if is_among(&name, valued) {
                    let attached = Some(rest.trim_start_matches('=')).filter(|it| !it.is_empty());
                    self.given.push((name, attached.or_else(&mut next)));
                    break;
                }
                self.given.push((name, None));
            }
        }
        (args.as_slice(), false)
    }

    /// In the order given.
    pub fn names(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.given.iter().map(|(name, _)| name.as_str())
    }

    /// `--name=false` counts as absent.
    pub fn has(&self, names: &str) -> bool {
        let last = self.given.iter().rfind(|(name, _)| is_among(name, names));
        last.is_some_and(|(_, value)| *value != Some("false"))
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &'a str> {
        self.given.iter().filter(move |(name, _)| is_among(name, names)).filter_map(|it| it.1)
    }

    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).last()
    }
}
