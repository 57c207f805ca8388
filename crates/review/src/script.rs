//! What the words of a `run:` command show, without running a shell.

/// The words of a command in order, with `;` in place of each shell operator. A quoted word that
/// may be a script, as for `sh -c`, is followed by the words in it.
#[derive(Default)]
pub(crate) struct Script {
    pub words: Vec<String>,
}

const OPERATORS: &str = ";&|<>()`";

impl Script {
    pub fn new(command: &str) -> Self {
        let mut words = vec![];
        // A here-document can hold a quote that is never closed.
        let by_spaces = || command.split_whitespace().map(str::to_owned).collect();
        for word in shlex::split(command).unwrap_or_else(by_spaces) {
            let spaced: String = word
                .chars()
                .filter(|c| !"\"'".contains(*c))
                .map(|c| if OPERATORS.contains(c) { " ; ".to_owned() } else { c.to_string() })
                .collect();
            let pieces: Vec<_> = spaced.split_whitespace().map(str::to_owned).collect();
            // It may also be one file's name, such as `app/(shop)/a b.sh`.
            if word.contains(char::is_whitespace) || (pieces.len() > 1 && word.contains(")/")) {
                words.push(word);
            }
            words.extend(pieces);
        }
        Self { words }
    }

    /// Each folder that it goes to with `cd`.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.words.windows(2).filter(|pair| pair[0] == "cd").map(|pair| pair[1].as_str())
    }

    /// Where all of it runs, if it starts with its only `cd`.
    pub fn folder(&self) -> Option<&str> {
        let starts_with_cd = self.words.iter().find(|word| *word != ";")? == "cd";
        self.folders().next().filter(|_| starts_with_cd && self.folders().count() == 1)
    }

    /// Whether it starts the tool itself, has no `cd`, and names none of these folders.
    pub fn runs_at_root<'a>(&self, tool: &str, mut folders: impl Iterator<Item = &'a str>) -> bool {
        let is_tool = |word: &String| program_name(word).eq_ignore_ascii_case(tool);
        let is_named = |folder: &str| {
            let mut parts = self.words.iter().flat_map(|word| word.split(['/', '=']));
            parts.any(|part| !part.is_empty() && folder.split('/').any(|own| own == part))
        };
        self.words.iter().any(is_tool) && self.folders().next().is_none() && !folders.any(is_named)
    }
}

pub(crate) fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// A leading `NAME=value` says little, and is where a key would be.
pub(crate) fn without_assignments(mut script: &str) -> &str {
    while let Some((word, rest)) = script.trim_start().split_once(char::is_whitespace)
        && word.contains('=')
    {
        script = rest;
    }
    script
}
