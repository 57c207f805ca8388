//! Reads and writes files, with errors that name the file.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use git_gate_core::{Code, Refusal, Result, text};

use crate::environment;

const IN_A_SANDBOX: &str = "an agent's sandbox, such as Codex's, may keep .git read-only: \
    run the command outside the sandbox, or else make that disk writable";

pub trait At<T> {
    /// Turns a failure into "cannot `verb` `path`".
    fn at(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|error| {
            let hint = match error.kind() {
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                    "free some disk space, then run the command again".to_owned()
                }
                ErrorKind::NotFound => "check the path, then run the command again".to_owned(),
                ErrorKind::ReadOnlyFilesystem => IN_A_SANDBOX.to_owned(),
                // On macOS, Codex's sandbox refuses a write in this way, and names itself.
                ErrorKind::PermissionDenied
                    if environment::os_variable("CODEX_SANDBOX").is_some() =>
                {
                    IN_A_SANDBOX.to_owned()
                }
                ErrorKind::PermissionDenied
                    if environment::os_variable("GIT_GATE_SANDBOX").is_some() =>
                {
                    "a program that the gate started can only look, as with `git gate status`: \
                     say in your answer what a person should do"
                        .to_owned()
                }
                _ => format!("check its permissions and its disk: ls -ld {}", word(path)),
            };
            Refusal::new(Code::Io, format!("cannot {verb} {}: {error}", path.display()), hint)
        })
    }
}

/// The path as one shell word.
pub fn word(path: &Path) -> String {
    text::shell(&path.to_string_lossy())
}

/// Turns "not found" into `None`.
pub fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Reads a file, or standard input for `-`, refusing more than `limit` bytes.
pub fn read_limited(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).at("read", path)?)
    };
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes).at("read", path)?;
    if bytes.len() as u64 > limit {
        let message = format!("{} is larger than the limit of {limit} bytes", path.display());
        return Err(Refusal::new(
            Code::TooLarge,
            message,
            "check that it is the right file, or shorten it",
        ));
    }
    Ok(bytes)
}

/// The last whole lines of a log that fit into `limit` bytes, as text with no colours.
pub fn tail(path: &Path, limit: u64) -> Result<String> {
    let read = || {
        let mut file = File::open(path)?;
        let start = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(limit)))?;
        let mut bytes = Vec::new();
        file.take(limit).read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        let whole =
            text.trim_end().split_once('\n').filter(|_| start > 0).map_or(&*text, |it| it.1);
        io::Result::Ok(git_gate_core::text::without_colour(whole).trim().to_owned())
    };
    read().at("read", path)
}

pub fn create_dir(path: &Path) -> Result<()> {
    fs::create_dir_all(path).at("create", path)
}

pub fn create_parent(path: &Path) -> Result<&Path> {
    let parent = path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."));
    create_dir(parent)?;
    Ok(parent)
}

/// Writes a scratch file, making its folder.
/// It differs once a file has been written or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version(u64, u64, std::time::SystemTime);

/// `None` if there is no such file.
pub fn version(path: &Path) -> Option<Version> {
    let file = path.metadata().ok()?;
    Some(Version(std::os::unix::fs::MetadataExt::ino(&file), file.len(), file.modified().ok()?))
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    create_parent(path)?;
    fs::write(path, contents).at("write", path)
}

/// Replaces a file so that a crash leaves either the old contents or the new.
/// `mode` is narrowed by the umask.
pub fn replace(path: &Path, contents: impl AsRef<[u8]>, mode: u32) -> Result<()> {
    let parent = create_parent(path)?;
    let write = || {
        let mut file = tempfile::Builder::new()
            .permissions(PermissionsExt::from_mode(mode))
            .tempfile_in(parent)?;
        file.write_all(contents.as_ref())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(parent)?.sync_all()
    };
    write().at("write", path)
}

pub fn remove_dir(path: &Path) -> Result<()> {
    let remove = || optional(fs::remove_dir_all(path)).map(drop);
    remove().inspect_err(|_| make_writable(path)).or_else(|_| remove()).at("remove", path)
}

/// Copies it if it exists, and says whether it does. For an index: git reads again each file that is
/// no older than that.
pub(crate) fn copy_with_time(from: &Path, to: &Path) -> Result<bool> {
    let modified = optional(from.metadata().and_then(|it| it.modified())).at("read", from)?;
    let Some(modified) = modified else { return Ok(false) };
    fs::copy(from, to).at("copy", from)?;
    File::options()
        .write(true)
        .open(to)
        .and_then(|it| it.set_modified(modified))
        .at("write", to)?;
    Ok(true)
}

/// Removes a file, a link or a folder, if there is one.
pub fn remove_any(path: &Path) -> Result<()> {
    optional(fs::remove_file(path)).map(drop).or_else(|_| remove_dir(path))
}

/// Gives the owner every right on a folder and on those in it, as far as that is allowed.
pub fn make_writable(dir: &Path) {
    let mut waiting = vec![dir.to_owned()];
    while let Some(dir) = waiting.pop() {
        let Some(folder) = dir.symlink_metadata().ok().filter(|it| it.is_dir()) else { continue };
        let _ = fs::set_permissions(
            &dir,
            PermissionsExt::from_mode(folder.permissions().mode() | 0o700),
        );
        waiting.extend(entries(&dir).unwrap_or_default());
    }
}

/// Refuses if the disk under this folder has next to no room left.
pub fn check_room(dir: &Path) -> Result<()> {
    let written = tempfile::tempfile_in(dir).and_then(|mut file| file.write_all(&[1; 256 << 10]));
    let is_full =
        |it: &io::Error| matches!(it.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
    written.err().filter(is_full).map_or(Ok(()), Err).at("write in", dir)
}

/// A folder's entries, sorted, without those that macOS adds; none if it does not exist.
pub fn entries(dir: &Path) -> Result<Vec<PathBuf>> {
    let listing = optional(fs::read_dir(dir)).at("list", dir)?.into_iter().flatten();
    let mut paths: Vec<_> =
        listing.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>().at("list", dir)?;
    let is_from_macos = |name: &[u8]| name == b".DS_Store" || name.starts_with(b"._");
    paths.retain(|path| !is_from_macos(path.file_name().unwrap_or_default().as_encoded_bytes()));
    paths.sort();
    Ok(paths)
}
