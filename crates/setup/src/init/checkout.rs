//! The files of a checkout, as `init` reads them. None of its code is run.

use std::io::Read;
use std::path::Path;

use git_gate_core::{Result, text};
use git_gate_repo::{Repo, files};

/// A larger manifest is passed over.
const LIMIT: u64 = 1 << 20;

/// What is under one of these is no project of the repository's own.
const PASSED_OVER: &str = "bench benches deps doc docs example examples extern external fixtures \
    fuzz node_modules samples test testdata tests third_party vendor";

/// How many folders deep a project may be.
const DEPTH: usize = 3;

pub struct Checkout<'a> {
    pub top: &'a Path,
    /// All that git tracks or would add, in order.
    pub files: Vec<String>,
}

impl<'a> Checkout<'a> {
    pub fn read(repo: &Repo, top: &'a Path) -> Result<Self> {
        let list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        let listed = repo.git().args(list).bytes()?;
        let listed = String::from_utf8_lossy(&listed);
        let mut files = Vec::from_iter(listed.split_terminator('\0').map(str::to_owned));
        files.sort();
        files.dedup();
        Ok(Self { top, files })
    }

    pub fn folder(&'a self, path: &'a str) -> Folder<'a> {
        Folder { checkout: self, path }
    }
}

/// A path's folder, which is empty for the top, and its name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Whether a project in this folder would be the repository's own.
pub fn is_own(folder: &str) -> bool {
    let is_passed_over = |part: &str| {
        part.starts_with(['.', '-']) || PASSED_OVER.split_whitespace().any(|it| it == part)
    };
    folder.split('/').count() <= DEPTH
        && !folder.split('/').any(is_passed_over)
        && text::line(folder) == folder
}

#[derive(Clone, Copy)]
pub struct Folder<'a> {
    pub checkout: &'a Checkout<'a>,
    /// From the top, and empty for the top itself.
    pub path: &'a str,
}

impl<'a> Folder<'a> {
    /// From the top.
    pub fn file(self, name: &str) -> String {
        if self.path.is_empty() { name.to_owned() } else { format!("{}/{name}", self.path) }
    }

    /// The files under it at any depth, each from this folder.
    pub fn files(self) -> impl Iterator<Item = &'a str> {
        let start = self.file("");
        let all = &self.checkout.files;
        let from = all.partition_point(|it| *it < start);
        all[from..].iter().map_while(move |it| it.strip_prefix(&start))
    }

    /// An ignored file does not count, since the gate's worktrees would not have it.
    pub fn has(self, name: &str) -> bool {
        let file = self.file(name);
        self.checkout.files.binary_search(&file).is_ok() && self.checkout.top.join(file).is_file()
    }

    /// Empty if there is no such file. Its lines end in `\n`.
    pub fn read(self, name: &str) -> String {
        let path = self.checkout.top.join(self.file(name));
        let bytes = self.has(name).then(|| files::read_limited(&path, LIMIT).ok());
        let text = String::from_utf8_lossy(&bytes.flatten().unwrap_or_default()).into_owned();
        text::without_bom(&text).replace("\r\n", "\n")
    }

    /// A lock file may be too large to read whole.
    pub fn start_of(self, name: &str) -> String {
        let mut start = Vec::new();
        let file = std::fs::File::open(self.checkout.top.join(self.file(name)));
        _ = file.and_then(|it| it.take(1000).read_to_end(&mut start));
        text::without_bom(&String::from_utf8_lossy(&start)).to_owned()
    }

    /// The command as it is run from the top.
    pub fn run(self, command: &str) -> String {
        if self.path.is_empty() {
            command.to_owned()
        } else {
            format!("cd {} && {command}", text::shell(self.path))
        }
    }
}
