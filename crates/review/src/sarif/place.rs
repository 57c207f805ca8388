//! Works out which file of a checkout a tool means. Where several fit, all of them are given.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use git_gate_repo::files;
use percent_encoding::percent_decode_str;

use super::log::Run;
use crate::program::OUTPUT_LIMIT;
use crate::script::Script;

pub(super) struct Place {
    pub uri: String,
    /// `None` for the whole file.
    pub lines: Option<RangeInclusive<u32>>,
    /// Only compared with files, and never kept: from a secret scanner, it is the secret.
    pub snippet: Option<String>,
}

pub(super) struct Checkout<'a> {
    root: PathBuf,
    script: &'a Script,
    tracked: BTreeMap<&'a OsStr, Vec<&'a Path>>,
    /// The lines of each file that has been looked at.
    read: BTreeMap<String, Vec<Vec<u8>>>,
}

impl<'a> Checkout<'a> {
    pub fn new(root: &Path, paths: &'a [String], script: &'a Script) -> Self {
        let mut tracked = BTreeMap::<_, Vec<_>>::new();
        for path in paths.iter().map(Path::new) {
            tracked.entry(path.file_name().unwrap_or_default()).or_default().push(path);
        }
        let root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
        Self { root, script, tracked, read: BTreeMap::new() }
    }

    /// The path as the tool wrote it, without the checkout's own folder.
    pub fn written(&self, place: &Place) -> String {
        let [path, _] = spellings(&place.uri);
        path.strip_prefix(&self.root).unwrap_or(&path).to_string_lossy().into_owned()
    }

    /// The files or folders that the place may be in, as paths from the root.
    pub fn resolve(&mut self, run: &Run, place: &Place) -> Vec<String> {
        let mut readings =
            spellings(&place.uri).into_iter().map(|path| self.candidates(&path, run));
        let Some(Candidates { mut all, stated }) = readings.find(|it| !it.all.is_empty()) else {
            return vec![];
        };
        if all.len() > 1 {
            let fitting: BTreeSet<_> =
                all.iter().filter(|it| self.fits(it, place)).cloned().collect();
            all = if fitting.is_empty() { all } else { fitting };
        }
        stated
            .filter(|it| all.contains(it))
            .map_or_else(|| all.into_iter().collect(), |it| vec![it])
    }

    pub fn line(&mut self, path: &str, number: u32) -> Option<&[u8]> {
        let file = self.root.join(path);
        let lines = self.read.entry(path.to_owned()).or_insert_with(|| {
            let bytes = file.is_file().then(|| files::read_limited(&file, OUTPUT_LIMIT).ok());
            bytes.flatten().unwrap_or_default().lines().map(<[u8]>::to_vec).collect()
        });
        lines.get(number.checked_sub(1)? as usize).map(Vec::as_slice)
    }

    fn candidates(&self, path: &Path, run: &Run) -> Candidates {
        let from_root = self.existing(path);
        if path.is_absolute() && from_root.is_some() {
            return Candidates { all: from_root.into_iter().collect(), stated: None };
        }
        // In a subfolder, a tool writes the end of a file's path. In a container, it writes more.
        let end: PathBuf = path.iter().skip_while(|part| *part == "." || *part == "..").collect();
        let namesakes = path.file_name().and_then(|name| self.tracked.get(name));
        let alike = namesakes.into_iter().flatten();
        let alike =
            alike.filter(|it| it.ends_with(&end) || (path.is_absolute() && path.ends_with(it)));
        let mut all: BTreeSet<_> = alike.map(|it| it.to_string_lossy().into_owned()).collect();

        let reported = run.working_directory().map(|uri| spellings(&uri)[0].clone());
        let stated = match reported.or_else(|| self.script.folder().map(PathBuf::from)) {
            Some(folder) => self.existing(&folder.join(path)),
            None => from_root.clone().filter(|own| {
                let folders = all.iter().filter_map(|other| other.strip_suffix(own.as_str()));
                self.script.runs_at_root(run.tool_name(), folders)
            }),
        };
        all.extend(from_root.into_iter().chain(stated.clone()));
        Candidates { all, stated }
    }

    fn existing(&self, path: &Path) -> Option<String> {
        let real = self.root.join(path).canonicalize().ok()?;
        Some(real.strip_prefix(&self.root).ok()?.to_string_lossy().into_owned())
    }

    /// Whether the file has that line, with the text that the tool quotes.
    fn fits(&mut self, path: &str, place: &Place) -> bool {
        let Some(lines) = &place.lines else { return true };
        let quoted = place.snippet.as_deref().and_then(|snippet| snippet.lines().next());
        let quoted = quoted.unwrap_or_default().trim();
        self.line(path, *lines.start()).is_some_and(|line| line.contains_str(quoted))
    }
}

struct Candidates {
    all: BTreeSet<String>,
    /// The one in the folder where the log or the command says that the tool ran.
    stated: Option<String>,
}

/// Decoded, and as it is: not every tool encodes its paths.
fn spellings(uri: &str) -> [PathBuf; 2] {
    let schemes = ["file://localhost", "file://", "file:"];
    let path = schemes.iter().find_map(|scheme| uri.strip_prefix(scheme)).unwrap_or(uri);
    [percent_decode_str(path).decode_utf8_lossy().into_owned().into(), path.into()]
}
