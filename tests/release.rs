//! What version 0.1.0 printed and stored, which every later version must keep.
//!
//! The files in `state/release/` were written by that version's binary. `state/README.md` says
//! how to add one.

mod outputs;
mod repository;
mod transcript;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::support::World;

fn frozen_path(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("state/release").join(file)
}

/// A world in which a commit gets the same id every time.
fn dated_world() -> World {
    let world = World::new();
    for variable in ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"] {
        world.set_env(variable, "2026-01-01T00:00:00Z");
    }
    world
}

fn world_of_release() -> World {
    let binary = std::env::var_os("GATE_RELEASE")
        .expect("a frozen file is missing: set GATE_RELEASE to the binary of 0.1.0 to write it");
    let world = dated_world();
    fs::remove_file(world.path("bin/git-gate")).unwrap();
    symlink(binary, world.path("bin/git-gate")).unwrap();
    world
}

/// Reads a frozen file. Only a missing one is written, so no test run can overwrite one.
fn frozen(file: &str, write: impl FnOnce() -> String) -> String {
    let path = frozen_path(file);
    if !path.exists() {
        fs::write(&path, write()).unwrap();
    }
    fs::read_to_string(path).unwrap()
}

/// Markers and clearances name their policy by its digest, so a new digest would void them.
#[test]
fn policies_keep_their_digests() {
    let digests = |world: World| {
        let digest = |name: &str| {
            let file = frozen_path(&format!("policies/{name}.yaml"));
            let args = ["policy", "validate", "--json", "--config", file.to_str().unwrap()];
            let checked = world.at("no-repository").gate(&args).exits(0).json();
            format!("{} {name}\n", checked["digest"].as_str().unwrap())
        };
        ["defaults", "version-1", "llm", "version-2", "scripts/.orchestration/config"]
            .map(digest)
            .concat()
    };
    assert_eq!(digests(World::new()), frozen("policies/digests", || digests(world_of_release())));
}
