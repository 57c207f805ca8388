//! Which build `init` chooses for each kind of project.

use super::{install, written};
use crate::support::World;

type Files<'a> = &'a [(&'a str, &'a str)];

const CMAKE: (&str, &str) = ("CMakeLists.txt", "project(shop C)\ninclude(CTest)\n");
const CTEST: &str = "ctest --test-dir build-gate --output-on-failure --no-tests=error";
const MAKE: (&str, &str) = ("Makefile", "test: demo\n\t./demo\n");
const PROGRAMS: &str =
    "bundle cargo cmake ctest deno dotnet gradle make mix mvn nox npm python3 rake tox uv";

/// Each of `tests` is a part of one verification. It holds for files with a BOM and CRLF too.
fn chooses(programs: &str, files: Files<'_>, tests: &[&str]) {
    for (start, newline) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let world = World::new();
        let repo = world.repo();
        for (file, text) in files {
            repo.write(file, format!("{start}{}", text.replace('\n', newline)));
        }
        install(&world, programs);
        repo.gate(&["init"]).exits(0);
        let steps = written(&repo).terms(&"main".parse().unwrap()).verifications;
        let runs = Vec::from_iter(steps.iter().map(|it| &it.run));
        let are_those = runs.iter().zip(tests).all(|(run, part)| run.contains(part));
        assert!(runs.len() == tests.len() && are_those, "{files:?} gave {runs:?}");
    }
}

#[test]
fn each_kind_gets_its_runner() {
    let xunit = r#"<PackageReference Include="xunit" />"#;
    let options = "project(a)\noption(A_FUZZ_TESTS \"\" OFF)\noption(A_TESTS \"a (b)\" OFF)\nenable_testing()";
    let cases: &[(Files<'_>, &[&str])] = &[
        (&[CMAKE], &[CTEST]),
        (&[("CMakeLists.txt", options)], &["-B build-gate -DA_TESTS=ON &&"]),
        (&[("CMakeLists.txt", "project(a)\n# enable_testing()\n")], &[]),
        (
            &[("CMakeLists.txt", "project(a)"), ("test/CMakeLists.txt", "enable_testing()")],
            &["--test-dir build-gate/test "],
        ),
        (&[("tox.ini", "[testenv]\ncommands = pytest\n")], &["tox -e py"]),
        (&[("setup.cfg", "[tox:tox]\n[testenv:tests]\n")], &["tox -e tests"]),
        (&[("tox.ini", "[flake8]\n")], &[]),
        (
            &[("noxfile.py", "import nox\n@nox.session\ndef tests(session): ...")],
            &["nox --session tests"],
        ),
        (
            &[("setup.cfg", "[tool:pytest]\n"), ("src/a/b.py", "")],
            &["PYTHONPATH=src python3 -m pytest"],
        ),
        (&[("setup.cfg", "[metadata]\n"), ("tests/test_a.py", "")], &["python3 -m pytest"]),
        (&[("Gemfile", "gem 'rspec'"), ("spec/a_spec.rb", "")], &["bundle exec rspec"]),
        (
            &[("Gemfile", ""), ("Rakefile", "Rake::TestTask.new"), ("test/a.rb", "")],
            &["bundle exec rake test"],
        ),
        (&[("Gemfile", "gem 'jekyll'"), ("index.md", "")], &[]),
        (
            &[("A.sln", "tests\\A\\A.csproj"), ("B.sln", ""), ("tests/A/A.csproj", xunit)],
            &["dotnet test A.sln --"],
        ),
        (
            &[("src/A.csproj", ""), ("tests/B/B.csproj", xunit)],
            &["dotnet test tests/B/B.csproj --"],
        ),
        (&[("tests/fixtures/B.csproj", xunit), ("tests/A.Tests.csproj", "")], &[]),
        (&[("support/build.gradle", "")], &[]),
        (
            &[("mix.exs", "apps_path:"), ("test/a_test.exs", ""), ("apps/a/mix.exs", "")],
            &["mix test test"],
        ),
        (&[("deno.jsonc", "// a\n{\"tasks\": {\"a\": {}, \"test\": \"\"}}")], &["deno task test"]),
        (&[("deno.json", r#"{"tasks": {}, "test": {}}"#), ("a_test.ts", "")], &["deno test"]),
    ];
    cases.iter().for_each(|(files, tests)| chooses(PROGRAMS, files, tests));
}

#[test]
fn a_project_gets_one_build() {
    let both = [("gradlew", ""), ("pom.xml", ""), ("core/pom.xml", ""), ("core/build.gradle", "")];
    chooses(PROGRAMS, &both, &["./gradlew test"]);
    chooses(
        PROGRAMS,
        &[("gradlew", ""), ("tool/pom.xml", "")],
        &["./gradlew test", "cd tool && mvn"],
    );
    let python = [("tox.ini", "[testenv]"), ("pytest.ini", ""), ("shop/conftest.py", "")];
    chooses(PROGRAMS, &python, &["tox -e py"]);
    chooses("python3", &python, &["python3 -m pytest"]);
    chooses(PROGRAMS, &[CMAKE, MAKE], &[CTEST]);
    chooses(PROGRAMS, &[CMAKE, ("Makefile", "test:\n\tcmake -B b && ctest\n")], &["make test"]);
}

#[test]
fn a_nested_project_is_left_only_to_one_that_declares_members() {
    let node = r#"{"scripts": {"test": "jest"}}"#;
    for (file, plain, with_members, test) in [
        ("package.json", node, r#"{"workspaces": ["s"], "scripts": {"test": "jest"}}"#, "npm test"),
        ("Cargo.toml", "[package]", "[workspace]", "cargo test"),
        ("pom.xml", "<project/>", "<module>s</module>", "mvn"),
    ] {
        let inner = (&*format!("s/{file}"), plain);
        chooses(PROGRAMS, &[(file, plain), inner], &[test, &format!("cd s && {test}")]);
        chooses(PROGRAMS, &[(file, with_members), inner], &[test]);
    }
    let files = [("Cargo.toml", "[workspace]\nexclude = [\n'x', \"s\"]"), ("s/Cargo.toml", "")];
    chooses(PROGRAMS, &files, &["cargo test", "cd s && cargo test"]);
}

#[test]
fn the_runner_that_ci_calls_is_preferred() {
    let java = [("gradlew", ""), ("pom.xml", "")];
    let python =
        [("tox.ini", "[testenv]"), ("noxfile.py", "\ndef test(s): ..."), ("pytest.ini", "")];
    let cases: &[(Files<'_>, &str, &str)] = &[
        (&java, "run: mvn -B ${{ matrix.flags }} verify", "mvn -B test -DfailIfNoTests"),
        (&java, "{name: mvn test, run: echo mvn test}", "./gradlew test"),
        (&python, "run: pip install tox nox && tox -e lint && python3.12 -m pytest", "-m pytest"),
        (&python, "run: uvx nox -s test", "nox --session test"),
        (
            &[CMAKE, MAKE],
            "run: |\n          mkdir b\n          cd b\n          cmake ..\n          make test",
            CTEST,
        ),
        (&[CMAKE, MAKE], "run: make test", "make test"),
        (&[MAKE, ("Cargo.toml", "")], "run: cargo test", "cargo test"),
        (&[MAKE, ("Cargo.toml", "")], "run: cargo test && make test", "make test"),
        (
            &[MAKE, ("Cargo.toml", "")],
            "{run: cargo test && make test, working-directory: b}",
            "cargo test",
        ),
        (&[MAKE, ("Cargo.toml", "")], "run: [not yaml", "make test"),
    ];
    for (files, step, test) in cases {
        let workflow = format!("on: push\njobs:\n  a:\n    steps:\n      - {step}\n");
        chooses(
            PROGRAMS,
            &[files, &[(".github/workflows/ci.yml", &*workflow)][..]].concat(),
            &[test],
        );
    }
    chooses(PROGRAMS, &[java[0], java[1], (".gitlab-ci.yml", "a: {script: [mvn test]}")], &["mvn"]);
}

#[test]
fn a_lesser_build_does_not_stand_in_for_a_missing_cmake() {
    let world = World::new();
    let repo = world.repo();
    [CMAKE, MAKE].iter().for_each(|(file, text)| repo.write(file, text));
    install(&world, "make");
    repo.gate(&["init"]).exits(0).says("since cmake is not installed").says("none found");
}

#[test]
#[ignore = "needs python3"]
fn unittest_does_not_pass_when_it_finds_no_test() {
    let world = World::new();
    world.script("python3", r#"exec /usr/bin/python3 -S "$@""#);
    let repo = world.repo();
    repo.write("setup.cfg", "[metadata]\n");
    let test = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n";
    repo.write("tests/test_a.py", test);
    let answer = repo.gate_json("init", 0);
    let run = answer["tests"][0].as_str().unwrap();
    repo.run("sh", &["-c", run]).exits(0).says("Ran 1 test");
    repo.write("tests/test_a.py", "");
    assert!(repo.run("sh", &["-c", &format!("{run} || echo failed")]).stdout.contains("failed"));
}

#[test]
#[ignore = "needs cmake, make and a C compiler"]
fn a_demo_is_a_fault_and_ctest_stops_a_broken_parser() {
    let world = World::sandboxed();
    world.link_cargo();
    ["cmake", "ctest"].iter().for_each(|program| world.link_program(program));
    let repo = world.repo();
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(shop C)\nenable_testing()\n\
        add_executable(a parse.c tests/a.c tests/main.c)\nadd_test(NAME a COMMAND a)\n";
    for (file, text) in [
        ("CMakeLists.txt", lists),
        ("Makefile", "test:\n\tcc -o demo parse.c test.c && ./demo\n"),
        ("parse.c", "int parse(void) { return 1; }\n"),
        ("test.c", "int parse(void); int main(void) { parse(); return 0; }\n"),
        ("tests/a.c", "int parse(void); int a(void) { return parse() != 1; }\n"),
        ("tests/main.c", "int a(void); int main(void) { return a(); }\n"),
    ] {
        repo.write(file, text);
    }
    let ctest = repo.gate_json("init", 0)["tests"][0].to_string();
    let use_step = |run: &str| {
        let policy = format!("gates: [diff-check]\nverification: [{{name: test, run: {run}}}]\n");
        repo.commit(".orchestration/config.yaml", policy);
    };
    use_step("make test");
    repo.gate(&["doctor", "--run"]).exits(2).says("tests broken (2 files, such as tests/a.c)");
    use_step(&ctest);
    repo.gate(&["doctor", "--run"]).exits(0);

    for (branch, file, text) in [
        ("wrong", "parse.c", "int parse(void) { return 0; }\n"),
        ("untested", "CMakeLists.txt", lists.split("add_test").next().unwrap()),
    ] {
        repo.git(&["switch", "--quiet", "--create", branch, "main"]);
        repo.commit(file, text);
        repo.gate(&["--merge"]).exits(1).says("the verification test failed");
    }
}
