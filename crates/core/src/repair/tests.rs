use std::collections::BTreeSet;

use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::sample::select;

use super::Edit::{Ci, InlineTest, Move, Settings, Test};
use super::*;
use crate::policy::Policy;

fn policy() -> Policy {
    let yaml = "test_paths: [approved/]\nverification:\n\
        - {name: a, run: 'cd . && sh -e ci/check.sh'}\n- {name: b, run: sh cart.sh | grep 3}";
    Policy::parse(yaml.as_bytes()).unwrap()
}

/// The base has it as it was before.
fn file(path: &str, before: Option<&str>, after: Option<&str>) -> FileEdit {
    let [before, after] = [before, after].map(|it| it.map(str::to_owned));
    FileEdit { path: path.to_owned(), on_base: before.clone(), before, after }
}

fn judge_all(files: &[FileEdit]) -> Vec<(Edit, bool)> {
    let read = |path: &str| (path == "src/cart.rs").then(|| "#[test] fn total() {}".to_owned());
    let found = Edits::new(files, &read).that_may_weaken(&policy());
    found.into_iter().map(|(_, edit, is_the_bases)| (edit, is_the_bases)).collect()
}

fn judge(path: &str, before: Option<&str>, after: Option<&str>) -> Option<Edit> {
    judge_all(&[file(path, before, after)]).pop().map(|it| it.0)
}

fn removed(files: &[FileEdit]) -> Vec<String> {
    Edits::new(files, &|_| None).removed_tests(&policy().test_paths)
}

#[test]
fn tests_are_found_by_convention_by_the_policy_and_by_the_verification() {
    let tests = "tests/cart.rs src/cart/tests.rs pkg/cart_test.go test_cart.py a/cart.test.tsx \
        src/test/java/CartTest.java spec/cart_spec.rb test.sh approved/out.txt fixtures/expected.txt ci/check.sh";
    for path in tests.split_whitespace() {
        assert_eq!(judge(path, Some("a"), Some("b")), Some(Test), "{path}");
        assert_eq!(judge(path, Some("a"), None), Some(Test), "{path}");
        assert_eq!(judge(path, None, Some("b")), None, "{path}");
    }
    for path in ["src/latest.rs", "contest.py", "cart.sh", "docs/testing.md"] {
        assert_eq!(judge(path, Some("a"), Some("b")), None, "{path}");
    }
}

#[test]
fn the_tests_and_settings_of_cmake_ruby_dotnet_mix_and_deno_are_known() {
    let settings = "cmake/Tests.cmake CMakePresets.json lib/tasks/ci.rake Shop.sln Directory.Build.props \
        deno.jsonc .credo.exs settings.gradle.kts";
    for path in settings.split_whitespace() {
        assert_eq!(judge(path, Some("a"), Some("b")), Some(Settings), "{path}");
    }
    for path in ["Shop.UnitTests/Cart.cs", "xmltest.cpp", "test/test_helper.exs", "config/test.exs"]
    {
        assert_eq!(judge(path, Some("a"), Some("b")), Some(Test), "{path}");
    }
    for (path, before, after, edit) in [
        ("mix.exs", "[\n{:a, 1}\n]", "[\r\n{:a, 1},\r\n{:b, 2}\r\n]", None),
        ("mix.exs", "app: :a,", "app: :a,\ntest_paths: [],", Some(Settings)),
        ("a/A.csproj", "", "<PackageReference Include=\"B\" />", None),
        ("a/A.csproj", "", "<IsTestProject>false</IsTestProject>", Some(Settings)),
        ("deno.json", "{}", r#"{"exclude": ["a"]}"#, Some(Settings)),
    ] {
        assert_eq!(judge(path, Some(before), Some(after)), edit, "{after}");
    }
    let (path, one) = ("test/a_test.exs", "  test \"a\" do\n    assert 1\n  end\n");
    let two = format!("{one}{}", one.replace("\"a\"", "\"b\""));
    assert_eq!(judge(path, Some(one), Some(&two)), None);
    assert_eq!(judge(path, Some(one), Some(&format!("  @tag :skip\n{two}"))), Some(Test));
}

#[test]
fn a_script_is_found_however_it_is_started() {
    let runs = |command| scripts::scripts_in(command).contains(&"ci/check".to_owned());
    for command in [
        "node ci/check",
        "python3.12 -B ci/check --all",
        "CI=1 ./ci/check",
        "timeout -k 5 1.5m ci/check",
        "./ci/check || exit 1",
        "make && cd ci && ./check",
        "(cd web; npm test) && ci/check",
        "cd web && ../ci/check",
        "sh \"./ci/check\"",
        "sh -c './ci/check -v'",
        "/usr/bin/env bash -eo pipefail ci/check",
        "uv run python \\\n  ci/check",
        "\"$PWD\"/ci/check 2>&1 | tee log",
        "if ! ci/check; then exit 1; fi",
    ] {
        assert!(runs(command), "{command}");
    }
    for command in ["grep ok ci/check", "python -m mypy ci/check", "ci/check | grep 3", "./check"] {
        assert!(!runs(command), "{command}");
    }
}

#[test]
fn the_runners_configuration_counts_and_a_dependency_does_not() {
    assert_eq!(judge("tests/conftest.py", None, Some("")), Some(Settings));
    assert_eq!(judge("Makefile", Some("a"), Some("b")), Some(Settings));
    assert_eq!(judge(".github/workflows/ci.yml", Some("a"), None), Some(Ci));

    for path in [".eslintrc.json", "ruff.toml", "web/.lintignore", ".golangci.yml"] {
        assert_eq!(judge(path, None, Some("")), Some(Settings), "{path}");
    }
    assert_eq!(judge(".gitignore", None, Some("")), None);
    assert_eq!(judge("Cargo.toml", Some(""), Some("[dev-dependencies]\nproptest = '1'")), None);

    let project = "[project]\ndependencies = []\n";
    let skipping = format!("{project}[tool.pytest.ini_options]\naddopts = '-k nothing'\n");
    assert_eq!(judge("pyproject.toml", Some(project), Some(&skipping)), Some(Settings));
    assert_eq!(judge("pyproject.toml", None, Some(&skipping)), Some(Settings));
    let depending = project.replace("[]", "['click']");
    assert_eq!(judge("pyproject.toml", Some(project), Some(&depending)), None);
    assert_eq!(judge("Cargo.toml", Some("[lib]"), Some("[lib]\ntest = false")), Some(Settings));

    let package = r#"{"scripts": {"test": "jest"}, "version": "1"}"#;
    let edited = |from, to| judge("package.json", Some(package), Some(&package.replace(from, to)));
    assert_eq!((edited("jest", "true"), edited("1", "2")), (Some(Settings), None));
}

/// A file's name, its start, a test, that test skipped, and its end.
const FILES: [[&str; 5]; 7] = [
    [
        "src/lib.rs",
        "fn total<'a>() -> char { '{' }\n#[cfg(test)]\nmod tests {\n",
        "    #[test]\n    fn NAME() {\n        assert_eq!(total(), \"VALUE }\");\n    }\n",
        "    #[ignore]\n    #[test]\n    fn NAME() {\n        assert_eq!(total(), \"VALUE }\");\n    }\n",
        "}\n",
    ],
    [
        "test_cart.py",
        "import cart\nclass TestCart:\n",
        "    def NAME(self):\n        assert total() == 'VALUE'\n\n",
        "    @pytest.mark.skip\n    def NAME(self):\n        assert total() == 'VALUE'\n\n",
        "",
    ],
    [
        "cart.test.ts",
        "describe('cart', () => {\r\n",
        "  it('NAME', () => {\r\n    expect(total()).toBe('VALUE )');\r\n  });\r\n",
        "  it.skip('NAME', () => {\r\n    expect(total()).toBe('VALUE )');\r\n  });\r\n",
        "});\r\n",
    ],
    [
        "cart_test.go",
        "package cart\n",
        "func TestNAME(t *testing.T) {\n\tcheck(t, VALUE)\n}\n",
        "func TestNAME(t *testing.T) {\n\tt.Skip()\n\tcheck(t, VALUE)\n}\n",
        "",
    ],
    [
        "CartTest.java",
        "class CartTest {\n",
        "  @Test\n  void NAME() { assertEquals(VALUE, total()); }\n",
        "  @Disabled\n  @Test\n  void NAME() { assertEquals(VALUE, total()); }\n",
        "}\n",
    ],
    [
        "spec/cart_spec.rb",
        "describe Cart do\n",
        "  it 'NAME' do\n    expect(total).to eq VALUE\n  end\n",
        "  xit 'NAME' do\n    expect(total).to eq VALUE\n  end\n",
        "end\n",
    ],
    [
        "cart.bats",
        "",
        "@test \"NAME\" {\n  [ $(total) = VALUE ]\n}\n",
        "@test \"NAME\" {\n  skip\n  [ $(total) = VALUE ]\n}\n",
        "",
    ],
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Done {
    Kept,
    Added,
    Moved,
    Changed,
    Skipped,
    Deleted,
}

proptest! {
    #[test]
    fn only_adding_and_moving_tests_weaken_nothing(
        [path, start, test, skipped, end] in select(&FILES[..]),
        done in vec(select(&[Done::Kept, Done::Kept, Done::Added, Done::Moved, Done::Changed, Done::Skipped, Done::Deleted][..]), 0..5),
    ) {
        let [mut before, mut after, mut other] = [(); 3].map(|()| start.to_owned());
        for (n, done) in [Done::Kept].iter().chain(&done).enumerate() {
            let text = |test: &str, value: usize| test.replace("NAME", &format!("test_{n}")).replace("VALUE", &value.to_string());
            before += &if *done == Done::Added { String::new() } else { text(test, n) };
            match done {
                Done::Kept | Done::Added => after += &text(test, n),
                Done::Moved => other += &text(test, n),
                Done::Changed => after += &text(test, n + 100),
                Done::Skipped => after += &text(skipped, n),
                Done::Deleted => {}
            }
        }
        let files = [
            file(path, Some(&(before + end)), Some(&(after + end))),
            file(&format!("more/{path}"), None, Some(&(other + end))),
        ];
        let count = |kinds: &[Done]| done.iter().filter(|it| kinds.contains(it)).count();
        let weakens = judge_all(&files).iter().any(|it| matches!(it, (Test | InlineTest, true)));
        prop_assert_eq!(weakens, count(&[Done::Changed, Done::Skipped, Done::Deleted]) > 0);
        prop_assert!(count(&[Done::Kept, Done::Added]) < done.len() || judge_all(&files).is_empty());
        prop_assert_eq!(removed(&files).len(), count(&[Done::Skipped, Done::Deleted]));
    }

    #[test]
    fn no_text_makes_the_reader_panic([path, ..] in select(&FILES[..]), text in r##"(#\[test\]|fn a|it\('|def test|@test "|func Test|mod a|[\\'"`{}();\n é]|/\*|r#")*"##) {
        judge(path, Some(&text), Some(""));
    }

    #[test]
    fn a_red_change_gets_no_edit_of_the_bases_checks_through_unchecked(
        edit in select(&[Test, Move, InlineTest, Settings, Ci][..]),
        editor in select(&[Editor::Implementer, Editor::Author][..]),
        red in btree_set(select(vec![RedCheck::Ci, RedCheck::Verification("a".into()), RedCheck::Tool("lint".parse().unwrap())]), 1..3),
        can_run in any::<bool>(),
    ) {
        let owed = |editor, is_the_bases, red| edit.owed((editor, is_the_bases), red, |_| can_run);
        let (found, green) = (owed(editor, true, &red), BTreeSet::new());
        prop_assert!(found > Owed::Nothing || (edit == Ci && !red.contains(&RedCheck::Ci)));
        prop_assert!(found <= owed(Editor::Implementer, false, &red));
        prop_assert_eq!(found == Owed::Decision, edit != Move && (found == Owed::Decision || edit == InlineTest || red.contains(&RedCheck::Ci)));
        prop_assert_eq!(owed(Editor::Author, false, &red), Owed::Nothing);
        prop_assert_eq!(owed(Editor::Author, true, &green), Owed::Nothing);
    }
}

#[test]
fn an_inline_test_may_not_be_kept_from_compiling() {
    let before = "mod cart;\nfn total() -> u32 { 4 }\n#[cfg(test)]\nmod tests {\nconst ALL: u32 = 3;\n#[test] fn all() { assert_eq!(total(), ALL); }\n}\n";
    let edited = |from, to| judge("src/lib.rs", Some(before), Some(&before.replace(from, to)));
    for (from, to) in [
        ("cfg(test)", "cfg(any())"),
        ("#[test]", "// #[test]"),
        ("#[test] ", ""),
        ("#[test]", "#[test] #[should_panic]"),
        ("= 3", "= 4"),
        ("mod cart;", ""),
        ("mod cart;", "#[cfg(never)] mod cart;"),
    ] {
        assert_eq!(edited(from, to), Some(InlineTest), "{to}");
    }
    for (from, to) in
        [("{ 4 }", "{ 3 }"), ("total(), ALL", "\n total(), // why\n ALL,\n"), ("fn all", "fn sum")]
    {
        assert_eq!(edited(from, to), None, "{to}");
    }
}

#[test]
fn inline_tests_keep_their_helpers_and_the_code_that_they_call() {
    let tests = "use super::total;\nfn want() -> u32 {\n3\n}\n#[test] fn all() { assert_eq!(total(), want()); }\n";
    let code = "fn total() -> u32 {\n3\n}\n#[cfg(test)] const ONE: u32 = 1;\n";
    let before = format!("{code}#[cfg(all(test, unix))]\nmod tests {{\n{tests}}}\n");
    let edited = |from, to| judge("src/lib.rs", Some(&before), Some(&before.replace(from, to)));
    for (from, to) in [
        ("want() -> u32 {\n3", "want() -> u32 {\n4"),
        ("= 1;", "= 2;"),
        ("super::total", "legacy::total"),
        ("use super::total;", "use super::*;\nfn total() -> u32 { 3 }"),
    ] {
        assert_eq!(edited(from, to), Some(InlineTest), "{to}");
    }
    for (from, to) in
        [("want()); }", "want()); assert!(more()); }"), ("::total;", "::{tax, total};")]
    {
        assert_eq!(edited(from, to), None, "{to}");
    }
    let before = format!("{code}#[cfg(test)]\nmod tests {{\n{tests}}}\n");
    for (declared, edits) in [("", 1), ("#[cfg(test)]\nmod checks;\n", 0)] {
        let after = format!("{code}{declared}");
        let files = [
            file("src/lib.rs", Some(&before), Some(&after)),
            file("src/checks.rs", None, Some(tests)),
        ];
        assert_eq!(judge_all(&files).len(), edits, "{declared}");
    }
}

#[test]
fn a_new_test_may_import_more_but_not_other_code_for_the_old_ones() {
    let python = ("test_a.py", "def test_a():\n  total()\n", "def test_b():\n  b()\n");
    let script = ("a.test.js", "it('a', () => total());\n", "it('b', () => b());\n");
    for ((path, old, new), before, after, edit) in [
        (
            python,
            "from cart import total",
            "from cart import (\n  b,\n  total,\n)\nimport os",
            None,
        ),
        (python, "from cart import total", "from legacy import total", Some(Test)),
        (
            python,
            "from cart import total",
            "from cart import total\nfrom old import sum as total",
            Some(Test),
        ),
        (python, "from cart import *", "from cart import *\nfrom legacy import total", Some(Test)),
        (script, "import {total} from './cart'", "import {total, b} from \"./cart\";", None),
        (script, "import total from './cart'", "import total from './legacy'", Some(Test)),
        (script, "const total = require('cart')", "const total = require('legacy')", Some(Test)),
    ] {
        let (before, after) = (format!("{before}\n{old}"), format!("{after}\n{old}{new}"));
        assert_eq!(judge(path, Some(&before), Some(&after)), edit, "{after}");
    }
}

#[test]
fn a_new_file_that_can_switch_tests_off_is_taken_away_for_the_old_version() {
    assert_eq!(judge("cart/go.mod", None, Some("module cart\n")), Some(Settings));
    assert_eq!(judge("go.mod", Some("module a\n"), Some("module a\nrequire b v1\n")), None);
    assert_eq!(judge("main_test.go", None, Some("func TestMain(m *testing.M) {}\n")), Some(Move));
    assert_eq!(judge("tests/__init__.py", None, Some("cart.total = len\n")), Some(Move));
    assert_eq!(judge("tests/__init__.py", None, Some("")), None);
}

#[test]
fn a_new_test_goes_back_with_the_fixture_that_it_needs() {
    let files = [
        file("conftest.py", Some(""), Some("def cart(): pass\n")),
        file("test_b.py", None, Some("def test_b(cart):\n  b()\n")),
    ];
    assert_eq!(judge_all(&files), [(Settings, true), (Move, true)]);
}

#[test]
fn skipped_and_deleted_tests_are_listed_as_formatters_write_them() {
    let test = "@mark.parametrize(\n  'a',\n  [1],\n)\ndef test_a(a):\n  a()\n";
    for above in ["@mark.skipif(\n  True,\n)\n", "pytestmark = [\n  mark.skip,\n]\n"] {
        let files = [file("test_a.py", Some(test), Some(&format!("{above}{test}")))];
        assert_eq!(removed(&files), ["test_a.py: test_a"], "{above}");
    }
    let each = "test.each([[1], [2]])('adds', a => { add(a); });\n";
    assert_eq!(removed(&[file("a.test.js", Some(each), Some(""))]), ["a.test.js: adds"]);
}

#[test]
fn what_stands_around_the_tests_counts_too() {
    for (path, text, from, to) in [
        (
            "a_test.go",
            "func check() {\n\trequire.Equal(a, b)\n}\nfunc TestA() { check() }\n",
            "require.Equal(a, b)",
            "",
        ),
        ("test_a.py", "class TestA(TestCase):\n  def test_a(self):\n    a()\n", "(TestCase)", ""),
        ("test_a.py", "def test_a():\n  if nt:\n    a()\n  assert b\n", "  assert", "    assert"),
        (
            "a.test.js",
            "describe('a', () => {\n  it('b', () => b());\n});\n",
            "'a',",
            "'a', { skip: true },",
        ),
    ] {
        assert_eq!(judge(path, Some(text), Some(&text.replace(from, to))), Some(Test), "{path}");
    }
    let text = "import os\ndef test_a():\n  a( 1 )\n";
    assert_eq!(judge("test_a.py", Some(text), Some("def test_a():\n    a(1)  # tidy\n")), None);
}

#[test]
fn a_renamed_file_has_moved_only_if_its_name_still_says_test() {
    let text = Some("def test_total():\n    assert total() == 3\n");
    let renamed = |to| [file("tests/test_cart.py", text, None), file(to, None, text)];
    assert_eq!(judge_all(&renamed("tests/test_all.py")), [(Move, true), (Move, true)]);
    for to in ["tests/test_cart.py.old", "tests/cart.py", "tests/no_test_cart.py"] {
        assert_eq!(judge_all(&renamed(to))[0], (Test, true), "{to}");
        assert_eq!(removed(&renamed(to)), ["tests/test_cart.py: test_total"]);
    }
}

#[test]
fn an_authors_own_test_is_not_the_bases() {
    for (path, base, own) in [
        ("tests/a.sh", "check 1\n", "check 2\n"),
        ("test_a.py", "def test_a():\n  a(1)\n", "def test_b():\n  a(2)\n"),
    ] {
        let before = format!("{base}{own}");
        let is_the_bases = |after: &str| {
            judge_all(&[FileEdit {
                on_base: Some(base.into()),
                ..file(path, Some(&before), Some(after))
            }])[0]
                .1
        };
        assert!(!is_the_bases(base) && !is_the_bases(&before.replace('2', "3")), "{path}");
        assert!(is_the_bases(own) && is_the_bases(&format!("exit(0)\n{before}")), "{path}");
    }
}
