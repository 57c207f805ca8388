//! RSpec and Rake, through Bundler.

use super::{Build, FILE};
use crate::init::checkout::Folder;

/// The sandbox lets nothing be added to the machine's gems, so missing ones go into the worktree.
fn bundled(folder: Folder<'_>, test: &str) -> Build {
    let install =
        "bundle check || { bundle config set --local path vendor/bundle && bundle install; }";
    let install = if folder.path.is_empty() { install.to_owned() } else { format!("({install})") };
    Build::new(test).setup(folder, &install, &[]).keep(folder, ".bundle vendor/bundle")
}

pub(super) fn rspec(folder: Folder<'_>) -> Option<Build> {
    folder.files().find(|it| it.starts_with("spec/") && it.ends_with("_spec.rb"))?;
    let mut manifests =
        folder.files().filter(|it| it.starts_with("Gemfile") || it.ends_with(".gemspec"));
    (folder.has(".rspec") || manifests.any(|it| folder.read(it).contains("rspec"))).then_some(())?;
    // RSpec passes when it finds no example, and has no flag against that.
    let test = "bundle exec rspec && ! bundle exec rspec --dry-run -fp | grep -q '^0 examples'";
    Some(bundled(folder, test).reproduce(format!("bundle exec rspec {FILE}")))
}

pub(super) fn rake(folder: Folder<'_>) -> Option<Build> {
    let rakefile = folder.read("Rakefile");
    if rakefile.contains("RSpec::Core::RakeTask") && folder.has("Gemfile") {
        return rspec(folder);
    }
    let marks = ["TestTask", "task :test", "task test:", "task(:test", "load_tasks"];
    marks.iter().find(|it| rakefile.contains(*it))?;
    let has_tests = |at: &&str| folder.files().any(|it| it.starts_with(at) && it.ends_with(".rb"));
    let one = format!("ruby -Ilib -I{} {FILE}", ["test/", "spec/"].into_iter().find(has_tests)?);
    Some(match folder.has("Gemfile") {
        true => bundled(folder, "bundle exec rake test").reproduce(format!("bundle exec {one}")),
        false => Build::new("rake test").reproduce(one),
    })
}
