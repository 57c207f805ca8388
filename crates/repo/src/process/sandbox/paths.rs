//! Finds on this machine the paths that a sandbox grants and withholds.

use std::env::split_paths;
use std::fs::{self, File};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use git_gate_core::Result;
use git_gate_core::sandbox::{Role, SandboxPlace, all_but, default_of};

use super::{Sandbox, resolved};
use crate::files::{self, At};
use crate::{Repo, environment};

/// The second is where macOS's compilers write, whatever `TMPDIR` says.
const SHARED_TEMPORARY: [&str; 2] = ["/tmp", "/private/var/folders"];

pub(super) fn add(sandbox: &mut Sandbox, repo: &Repo, role: Role) -> Result<()> {
    let unreadable: Vec<_> = role.unreadable().flat_map(paths_of).collect();
    // A manager of dotfiles may have put links in such a folder.
    let inner = unreadable.iter().flat_map(|dir| files::entries(dir).unwrap_or_default());
    sandbox.unreadable = existing(inner.filter(|it| it.is_symlink()).chain(unreadable.clone()));

    let mut gates_own = vec![repo.common_dir().to_owned()];
    gates_own.push(resolved(&repo.worktrees_dir()?));
    let own_dirs = [environment::cache_dir(), environment::config_dir()];
    gates_own.extend(own_dirs.iter().flatten().map(|dir| resolved(dir)));
    let remotes = repo.remote_names().into_iter().filter_map(|name| repo.rewritten_url(&name));
    let remotes = remotes.map(|url| repo.top().join(url.trim_start_matches("file://")));
    let users = repo.users_worktrees()?.into_iter().chain(remotes);
    let home = existing(environment::home());
    // Some keep their dotfiles in a checkout that is the whole home folder.
    let users = existing(users).into_iter().filter(|dir| !home.contains(dir));
    let work: Vec<_> = gates_own.into_iter().chain(users).collect();
    let protected = [&work[..], &home, &sandbox.unreadable].concat();

    let holds_nothing = |dir: &PathBuf| protected.iter().all(|it| !it.starts_with(dir));
    let temporary = existing(SHARED_TEMPORARY.map(PathBuf::from)).into_iter().filter(holds_nothing);
    let is_no_disk = |it: &PathBuf| it.metadata().is_ok_and(|it| !it.file_type().is_block_device());
    let system = entries("/dev".as_ref()).into_iter().filter(is_no_disk).chain(["/proc".into()]);
    let known = existing(role.writable().flat_map(made_paths_of).chain(system));
    let known = known.into_iter().flat_map(|path| all_but(path, &protected, &entries));

    let mut added = configured(repo, "gate.writable");
    added.retain(|path| !is_in(&resolved(path), &work));
    added.iter().try_for_each(|path| make(path, is_named_as_folder(path)).at("create", path))?;
    let added = existing(added);
    sandbox.readable = existing(configured(repo, "gate.readable").into_iter().chain(added.clone()));
    let added = added.into_iter().flat_map(|path| all_but(path, &work, &entries));

    let own_worktrees = resolved(&repo.worktrees_dir()?);
    let is_allowed =
        |it: &PathBuf| !it.starts_with(repo.common_dir()) && !it.starts_with(&own_worktrees);
    sandbox.writable.extend(temporary.chain(known).chain(added).filter(is_allowed));
    sandbox.protected = work;
    Ok(())
}

/// Where the variable says, and where a program looks that does not get the variable.
fn paths_of(place: SandboxPlace) -> Vec<PathBuf> {
    let roots = match place.variable() {
        None => Vec::from_iter(environment::home()),
        Some(name) => {
            let value = environment::os_variable(name);
            let set = value.iter().flat_map(split_paths).filter(|path| path.is_absolute());
            set.chain(default_of(name).into_iter().flat_map(paths_of)).collect()
        }
    };
    roots.iter().map(|root| root.join(place.rest()).components().collect()).collect()
}

/// A program cannot make its own cache, since the folder above it is not writable.
fn made_paths_of(place: SandboxPlace) -> Vec<PathBuf> {
    let paths = paths_of(place);
    if let Some(first) = paths.first().filter(|path| !path.exists())
        && environment::find_program(place.program, Path::new("")).is_some()
    {
        // Where the gate cannot make it, the program could not either.
        _ = make(first, place.is_folder());
    }
    paths
}

fn make(path: &Path, is_folder: bool) -> std::io::Result<()> {
    match path.parent() {
        _ if path.exists() => Ok(()),
        Some(dir) if !is_folder => {
            fs::create_dir_all(dir).and_then(|()| File::create(path).map(drop))
        }
        _ => fs::create_dir_all(path),
    }
}

fn is_named_as_folder(path: &Path) -> bool {
    path.extension().is_none() || path.as_os_str().as_encoded_bytes().ends_with(b"/")
}

/// A relative path is from the top of the checkout.
fn configured(repo: &Repo, key: &str) -> Vec<PathBuf> {
    let path = |value: String| match (Path::new(&value).strip_prefix("~"), environment::home()) {
        (Ok(_), Ok(home)) => home.join(value[1..].trim_start_matches('/')),
        _ => repo.top().join(value),
    };
    repo.config_values(key).into_iter().map(path).collect()
}

fn existing(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    paths.into_iter().filter_map(|path| path.canonicalize().ok()).collect()
}

/// Without links, since a grant on one is a grant on what it leads to.
pub(super) fn entries(dir: &Path) -> Vec<PathBuf> {
    let listed = fs::read_dir(dir).into_iter().flatten().flatten();
    listed
        .filter(|it| it.file_type().is_ok_and(|it| !it.is_symlink()))
        .map(|it| it.path())
        .collect()
}

pub(super) fn is_in(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}
