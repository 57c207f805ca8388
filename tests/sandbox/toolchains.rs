//! Real toolchains in the sandbox, each with an empty home folder and the policy that `init` writes.

use std::io::Read;
use std::os::unix::net::UnixListener;

use super::step;
use crate::support::{Checkout, World};

/// Lands a change to a project of these files. `lock` writes the lock file, in another home folder.
fn lands<'w>(world: &'w World, files: &[(&str, &str)], lock: &str) -> Checkout<'w> {
    let repo = world.repo();
    files.iter().for_each(|(file, contents)| repo.write(file, contents));
    repo.write(".gitignore", "target\nnode_modules\n.venv\n__pycache__\n");
    repo.run("sh", &["-ec", &format!("export HOME=$WORLD/other-home; mkdir $HOME; {lock}")])
        .exits(0);
    repo.gate(&["init"]).exits(0).says("reviewers' tests run in the sandbox");
    let written = world.read("repo/.orchestration/config.yaml");
    let without_reviewers = &written[written.find("max_repair_cycles").unwrap()..];
    repo.commit(".orchestration/config.yaml", format!("gates: [diff-check]\n{without_reviewers}"));
    repo.git(&["switch", "--quiet", "--create", "topic"]);
    repo.commit("notes.txt", "A change.\n");
    assert_eq!(repo.gate_json("--merge", 0)["verification"][0]["status"], "passed");
    repo
}

#[test]
#[ignore = "needs cargo, with a linker"]
fn cargo_fetches_a_dependency_and_tests() {
    let world = World::sandboxed();
    world.link_cargo();
    let library = world.at("library");
    library.git(&["init", "--quiet"]);
    library.write("src/lib.rs", "pub const ONE: u8 = 1;\n");
    library.commit("Cargo.toml", "[package]\nname = 'library'\nedition = '2021'\n");
    let manifest = format!(
        "[package]\nname = 'shop'\nedition = '2021'\n[dependencies]\nlibrary.git = 'file://{}'\n",
        library.dir.display()
    );
    let files = [
        ("Cargo.toml", &*manifest),
        ("src/lib.rs", "#[test] fn one() { assert_eq!(library::ONE, 1) }\n"),
    ];
    lands(&world, &files, "cargo generate-lockfile");
    assert!(world.path("home/.cargo/git/db").exists());
}

#[test]
#[ignore = "needs node, npm and pnpm"]
fn npm_and_pnpm_install_generate_and_test_with_a_server() {
    for (manager, store) in
        [("npm", "home/.npm/_cacache"), ("pnpm", "home/.local/share/pnpm/store")]
    {
        let world = World::sandboxed();
        ["node", "npm", "npx", "pnpm"].iter().for_each(|program| world.link_program(program));
        world.set_env("npm_config_offline", "true");
        world.set_env("npm_config_update_notifier", "false");
        world.write("library/package.json", r#"{"name": "library", "version": "1.0.0"}"#);
        world.write("library/index.js", "");
        let manifest = r#"{"dependencies": {"library": "file:library-1.0.0.tgz"},
            "scripts": {"test": "node --test", "postinstall": "cp answer node_modules/generated"}}"#;
        let test = "require('library'); require('node:test')('server', async () => {
            const answer = require('fs').readFileSync('node_modules/generated', 'utf8');
            const server = require('http').createServer((_, out) => out.end(answer)).unref();
            await new Promise(done => server.listen(0, '127.0.0.1', done));
            const reply = await fetch('http://127.0.0.1:' + server.address().port);
            require('assert').equal(await reply.text(), 'right')})";
        let files = [("package.json", manifest), ("answer", "right"), ("a.test.js", test)];
        let repo = lands(&world, &files, &format!("npm pack ../library; {manager} install"));
        assert!(world.path(store).exists());

        repo.git(&["switch", "--quiet", "--create", "wrong", "main"]);
        repo.commit("answer", "wrong");
        repo.gate(&["--merge"]).exits(1).says("the verification test failed");
    }
}

const PYTHON_TEST: &str = "import multiprocessing, sqlite3
def test_pool():
    with multiprocessing.get_context('forkserver').Pool(2) as pool:
        assert pool.map(abs, [-1, -2]) == [1, 2]
def test_database(tmp_path):
    sqlite3.connect(tmp_path / 'db').execute('create table cart (total)')
";

#[test]
#[ignore = "needs uv, and Python with pytest"]
fn uv_runs_pytest_with_multiprocessing() {
    let world = World::sandboxed();
    ["uv", "pytest", "acp-python"].iter().for_each(|program| world.link_program(program));
    world.set_env("UV_PYTHON", world.path("bin/acp-python").canonicalize().unwrap());
    world.set_env("UV_OFFLINE", "1");
    let manifest = "[project]\nname = 'shop'\nversion = '1'\nrequires-python = '>=3.9'\n[tool.pytest.ini_options]\n";
    lands(&world, &[("pyproject.toml", manifest), ("test_cart.py", PYTHON_TEST)], "uv lock");
    assert!(world.path("home/.cache/uv/CACHEDIR.TAG").exists());
}

#[test]
#[ignore = "needs go"]
fn go_builds_into_its_cache_and_tests() {
    let world = World::sandboxed();
    world.link_program("go");
    world.set_env("GOPROXY", "off");
    world.set_env("GOCACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/go"));
    let test = "package shop\nimport \"testing\"\nfunc TestIt(t *testing.T) { t.TempDir() }\n";
    lands(&world, &[("go.mod", "module shop\ngo 1.21\n"), ("shop_test.go", test)], "true");
}

#[test]
#[ignore = "needs python3"]
fn a_step_reaches_a_local_database_through_its_socket() {
    let world = World::sandboxed();
    std::os::unix::fs::symlink("/usr/bin/python3", world.path("bin/python3")).unwrap();
    let database = UnixListener::bind(world.path("home/db")).unwrap();
    let run = r#"cd ~; python3 -c 'import socket; s = socket.socket(1); s.connect("db"); s.send(b"ping")'"#;
    world.change(&step(run)).gate(&["--merge"]).exits(0);
    let mut said = String::new();
    database.accept().unwrap().0.read_to_string(&mut said).unwrap();
    assert_eq!(said, "ping");
}
