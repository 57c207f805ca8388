//! A verification tests the tree that would land, whatever leads back to the user's checkout.

use std::os::unix::fs::symlink;

use super::{branch, project, testing};
use crate::support::{Checkout, World};

const PYPROJECT: &str = "[project]\nname = 'shop'\nversion = '1'\n\
    [build-system]\nrequires = []\nbuild-backend = 'setuptools.build_meta'\n";

/// A branch that breaks `file` is red and `main` is not blamed, though `main` is checked out.
#[track_caller]
fn assert_broken_is_red(repo: &Checkout, file: &str, contents: &str) {
    branch(repo, "broken", file, contents);
    let report = repo.gate_json("run broken --merge", 1);
    assert_eq!(report["verification"][0]["status"], "failed", "{report}");
    assert_ne!(report["verification"][0]["base_fails"], true, "{report}");
}

#[test]
#[ignore = "needs Python with pip, setuptools and pytest"]
fn python_imports_the_worktree_however_the_project_is_installed() {
    let with_finder = "[tool.setuptools]\npackages = ['shop']\npackage-dir = {shop = 'src/code'}\n";
    for (install, folder, settings, run) in [
        ("-e .", "shop", "", "python3 -m pytest"),
        ("-e .", "code", with_finder, "PYTHONPATH=tests python3 -m pytest"),
        (".", "shop", "", "$WORLD/repo/venv/bin/python -m pytest"),
    ] {
        let world = World::new();
        world.link_program("acp-python");
        let (module, manifest) =
            (format!("src/{folder}/__init__.py"), [PYPROJECT, settings].concat());
        let files = [
            ("pyproject.toml", &*manifest),
            (&module, "TOTAL = 1\n"),
            ("tests/test_shop.py", "import shop\ndef test_total(): assert shop.TOTAL == 1\n"),
            (".gitignore", "venv\nbuild\n*.egg-info\n__pycache__\n"),
        ];
        let repo = project(&world, &testing(run, ""), &files);
        let install = format!(
            "acp-python -m venv --without-pip --system-site-packages venv && \
             venv/bin/python -m pip install --no-index --no-build-isolation {install}"
        );
        repo.run("sh", &["-c", &install]).exits(0);
        let path = [repo.dir.join("venv/bin"), world.path("bin")];
        world.set_env("PATH", std::env::join_paths(path).unwrap());

        assert_broken_is_red(&repo, &module, "TOTAL = 2\n");
        repo.write(
            "tests/test_tax.py",
            "from shop.tax import RATE\ndef test_rate(): assert RATE\n",
        );
        branch(&repo, "feature", &format!("src/{folder}/tax.py"), "RATE = 1\n");
        repo.gate(&["run", "feature", "--merge"]).exits(0);
    }
}

#[test]
#[ignore = "needs cargo, with a linker"]
fn a_shared_cargo_build_does_not_turn_red_into_green() {
    for is_in_config in [false, true] {
        let world = World::new();
        world.link_cargo();
        let shared = world.path("shared");
        match is_in_config {
            true => drop(
                world.write("home/.cargo/config.toml", format!("build.target-dir = {shared:?}")),
            ),
            false => world.set_env("CARGO_TARGET_DIR", shared),
        }
        let files = [
            ("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'\n"),
            ("src/lib.rs", "#[test] fn total() {}\n"),
            (".gitignore", "Cargo.lock\n"),
        ];
        let repo = project(&world, &testing("cargo test --lib", ""), &files);
        assert_broken_is_red(&repo, "src/lib.rs", "#[test] fn total() { panic!() }\n");
        assert!(!world.path("shared").exists());
        repo.run("sh", &["-c", "cargo test --lib"]).exits(0);
        repo.gate(&["run", "broken", "--merge"]).exits(1);
    }
}

#[test]
#[ignore = "needs go"]
fn a_go_workspace_does_not_bring_in_the_users_module() {
    for file in ["repo/go.work", "go.work"] {
        let world = World::new();
        world.link_program("go");
        let test = "package shop\nimport \"testing\"\nfunc TestIt(t *testing.T) { Total() }\n";
        let files = [
            ("go.mod", "module shop\ngo 1.21\n"),
            ("shop.go", "package shop\nfunc Total() {}\n"),
            ("shop_test.go", test),
            (".gitignore", "go.work\n"),
        ];
        let repo = project(&world, &testing("go test -vet=off shop", ""), &files);
        world.set_env("GOWORK", world.write(file, format!("go 1.21\nuse {:?}\n", repo.dir)));
        world.set_env("GOCACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/go"));
        world.set_env("GOPROXY", "off");
        assert_broken_is_red(&repo, "shop.go", "package shop\nfunc Total() { panic(1) }\n");
    }
}

#[test]
#[ignore = "needs node"]
fn node_loads_the_worktrees_package_through_its_search_path() {
    for folder in ["repo/packages", "linked"] {
        let world = World::new();
        world.link_program("node");
        let files = [("packages/shop/index.js", "")];
        let repo = project(&world, &testing("node -e 'require(\"shop\")'", ""), &files);
        symlink(repo.dir.join("packages/shop"), world.at("linked").dir.join("shop")).unwrap();
        world.set_env("NODE_PATH", world.path(folder));
        assert_broken_is_red(&repo, "packages/shop/index.js", "throw 1\n");
    }
}

#[test]
fn variables_and_programs_that_lead_to_a_checkout_lead_to_the_worktree() {
    for run in ["on-path", "linked", "sh $SHOP/bin/on-path", "sh ${LIST#*:}/on-path"] {
        let world = World::new();
        let repo = project(&world, &testing(run, ""), &[("bin/on-path", "#!/bin/sh\n")]);
        repo.run("chmod", &["+x", "bin/on-path"]).exits(0);
        repo.commit(".gitignore", ".tools\n");
        repo.git(&["worktree", "add", "--quiet", "--detach", "../other"]);
        symlink(repo.dir.join("bin/on-path"), world.path("bin/linked")).unwrap();
        let path = [world.path("bin"), repo.dir.join("bin")];
        world.set_env("PATH", std::env::join_paths(path).unwrap());
        world.set_env("SHOP", &repo.dir);
        world.set_env("LIST", format!("first:{}", world.path("other/bin").display()));
        assert_broken_is_red(&repo, "bin/on-path", "#!/bin/sh\nexit 1\n");
    }
}

#[test]
fn programs_that_are_installed_in_the_checkout_stay_in_use() {
    let world = World::new();
    let repo = project(&world, &testing("installed", ""), &[(".gitignore", ".tools\n")]);
    repo.write(".tools/bin/installed", "#!/bin/sh\n");
    repo.run("chmod", &["+x", ".tools/bin/installed"]).exits(0);
    let path = [world.path("bin"), repo.dir.join(".tools/bin")];
    world.set_env("PATH", std::env::join_paths(path).unwrap());
    branch(&repo, "topic", "a.txt", "a\n");
    repo.gate(&["run", "topic"]).exits(0);
}

#[test]
fn what_cannot_be_redirected_is_refused_with_its_cause() {
    for (run, setup, cause) in [
        ("true", "ln -s $WORLD/repo/lib linked", "/linked leads to"),
        ("true", "ln -s $WORLD/repo/node_modules .", "node_modules/shop leads to"),
        ("CARGO_TARGET_DIR=$HOME/build true", "true", "keep: [target]"),
        ("cargo test --target-dir ../build", "true", "keep: [target]"),
    ] {
        let world = World::new();
        let files = [("lib/index.js", ""), (".gitignore", "node_modules\n")];
        let repo = project(&world, &testing(run, &format!("setup: ['{setup}']")), &files);
        symlink("../lib", world.at("repo/node_modules").dir.join("shop")).unwrap();
        branch(&repo, "topic", "a.txt", "a\n");
        for _ in 0..2 {
            repo.gate(&["run", "topic", "--json"]).exits(2).says("other-checkout").says(cause);
        }
    }
    let world = World::new();
    let repo = project(&world, &testing("true", ""), &[("lib/index.js", "")]);
    symlink(repo.dir.join("lib"), repo.dir.join("committed")).unwrap();
    branch(&repo, "topic", "a.txt", "a\n");
    repo.gate(&["run", "topic"]).exits(2).says("/committed leads to");
}
