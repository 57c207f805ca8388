//! Where verbs come from: the user's folders, then the binary. Never a checkout.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::{environment, files};

use crate::verb::{NAME_RULE, Verb, is_name};
use crate::{darkmux, json};

/// A verb that the binary embeds.
#[derive(Clone, Copy, Debug)]
pub struct BuiltIn {
    pub id: &'static str,
    pub json: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    BuiltIn,
    File(PathBuf),
}

/// A verb that cannot run is still an entry: it never uncovers the one that it overrides.
#[derive(Debug)]
pub struct Entry {
    pub id: String,
    pub source: Source,
    pub verb: Result<Verb>,
}

#[derive(Debug)]
pub struct Catalog {
    /// The first that has a verb wins.
    folders: [PathBuf; 2],
    built_ins: &'static [BuiltIn],
}

impl Catalog {
    pub fn new(built_ins: &'static [BuiltIn]) -> Result<Self> {
        let folders = [environment::config_dir()?.join("verbs"), darkmux::verbs_dir()?];
        if folders.iter().any(|folder| folder.is_relative()) {
            let message = "HOME is a relative path, so verbs could come from a checkout";
            return Err(Refusal::new(Code::NoHome, message, "set HOME to an absolute path"));
        }
        Ok(Self { folders, built_ins })
    }

    /// Reads no other verb's file.
    pub fn load(&self, id: &str) -> Result<Verb> {
        let entry = is_name(id).then(|| self.entry(id)).flatten().ok_or_else(|| {
            let message = format!("there is no verb {:?}", text::clip(id, 80));
            Refusal::new(Code::UnknownVerb, message, "git gate verb list")
        })?;
        entry.verb
    }

    /// Sorted by id.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let mut ids: BTreeSet<_> = self.built_ins.iter().map(|verb| verb.id.to_owned()).collect();
        for folder in &self.folders {
            let paths = files::entries(folder)?;
            let stems =
                paths.iter().filter_map(|path| path.file_name()?.to_str()?.strip_suffix(".json"));
            ids.extend(stems.filter(|stem| !stem.starts_with('.')).map(str::to_owned));
        }
        Ok(ids.iter().filter_map(|id| self.entry(id)).collect())
    }

    fn entry(&self, id: &str) -> Option<Entry> {
        let in_folders = self.folders.iter().find_map(|folder| {
            let path = folder.join(format!("{id}.json"));
            json::read(&path).transpose().map(|bytes| (Source::File(path), bytes))
        });
        let (source, bytes) = in_folders.or_else(|| {
            let built_in = self.built_ins.iter().find(|verb| verb.id == id)?;
            Some((Source::BuiltIn, Ok(built_in.json.into())))
        })?;
        let verb = bytes.and_then(|bytes| {
            let named = is_name(id)
                .then_some(())
                .ok_or_else(|| format!("a verb's file name must be {NAME_RULE}"));
            named.and_then(|()| Verb::parse(id, &bytes)).map_err(|why| source.refuse(id, &why))
        });
        Some(Entry { id: id.to_owned(), source, verb })
    }
}

impl Source {
    fn refuse(&self, id: &str, why: &str) -> Refusal {
        let hint = match self {
            Self::BuiltIn => "this is a fault in git-gate: please report it".to_owned(),
            Self::File(path) => format!("fix or remove {}", files::word(path)),
        };
        let why = text::clip(&text::line(why), 600);
        Refusal::new(Code::BadVerb, format!("the verb {id} cannot run: {why}"), hint)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn => f.write_str("built-in"),
            Self::File(path) => path.display().fmt(f),
        }
    }
}
