//! Calls of `gh` and `tea`.

use git_gate_repo::{environment, files};

use super::{Act, Merge, Reader};
use git_gate_shell::options::Options;
use git_gate_shell::{self as shell, Call, Scope, UNKNOWN};

const GH_VALUED: &str = "-R --repo -A --author-email -b --body -F --body-file -t --subject \
    --match-head-commit";
const TEA_VALUED: &str =
    "-s --style -t --title -m --message -r --repo -R --remote -l --login -o --output";
const API_VALUED: &str = "-X --method -f --raw-field -F --field --Field -H --header --input \
    --hostname -q --jq -t --template -p --preview --cache -o --output -l --login -r --repo -R --remote";
const FIELDS: &str = "-f --raw-field -F --field --Field";

const MUTATIONS: [&str; 4] =
    ["mergePullRequest", "enablePullRequestAutoMerge", "enqueuePullRequest", "mergeBranch"];

/// The most bytes of a request that are read from a file.
const REQUEST_LIMIT: u64 = 1 << 20;

impl Reader {
    pub(super) fn gh(&mut self, call: Call<'_>) {
        let named = call.scope.variables.get("GH_REPO").cloned();
        let named = named.or_else(|| environment::variable("GH_REPO")).filter(|it| !it.is_empty());
        let options = Options::anywhere(call.args, GH_VALUED);
        match options.operands.as_slice() {
            _ if options.has("-h --help") => {}
            ["api", ..] => self.api(call, named),
            ["stack", ..] | ["extension" | "extensions" | "ext", "exec", "stack", ..] => {
                let args = call.args.splitn(2, |arg| arg == "stack").nth(1);
                self.stack(args.unwrap_or_default(), call.scope);
            }
            ["pr", "merge", ..] if options.has("--disable-auto") => {}
            ["pr", "merge", pull @ ..] => {
                let merge = Merge {
                    pull: pull.first().map(|pull| (*pull).to_owned()),
                    repository: options.value("-R --repo").map(str::to_owned).or(named),
                    remote: None,
                    squash: options.has("-s --squash"),
                    bypass: ["--auto", "--admin"].into_iter().find(|name| options.has(name)),
                };
                let act = self.merge(merge, pull);
                self.found(call.scope, act);
            }
            ["pr", verb, ..] if !shell::is_known(verb) => {
                self.found(call.scope, Act::BlindMerge("its subcommand is not written out"));
            }
            ["pr", "checkout", ..] | ["co", ..] => self.switched_branch = true,
            ["pr", "update-branch", ..] => self.moved_a_pull = true,
            ["pr", "edit", ..] => self.moved_a_pull |= options.has("-B --base"),
            _ => {}
        }
    }

    /// GitHub's extension for stacked pull requests.
    pub(super) fn stack(&mut self, args: &[String], scope: &Scope) {
        let options = Options::anywhere(args, GH_VALUED);
        match options.operands.first().copied() {
            _ if options.has("-h --help") => {}
            None | Some("view") => {}
            Some(verb) if verb == "merge" || !shell::is_known(verb) => {
                self.found(scope, Act::StackMerge);
            }
            Some("push" | "submit" | "sync" | "link" | "unstack") => self.moved_a_pull = true,
            Some(_) => self.switched_branch = true,
        }
    }

    pub(super) fn tea(&mut self, call: Call<'_>) {
        let options = Options::anywhere(call.args, TEA_VALUED);
        let repository = options.value("-r --repo").map(str::to_owned);
        match options.operands.as_slice() {
            _ if options.has("-h --help") => {}
            ["api", ..] => self.api(call, repository),
            ["pulls" | "pull" | "pr", "merge" | "m", pull @ ..] => {
                let merge = Merge {
                    pull: pull.first().map(|pull| (*pull).to_owned()),
                    repository,
                    remote: options.value("-R --remote").map(str::to_owned),
                    squash: options.value("-s --style") == Some("squash"),
                    bypass: None,
                };
                let values: Vec<_> = options.values("-s --style").chain(pull.to_vec()).collect();
                let act = self.merge(merge, &values);
                self.found(call.scope, act);
            }
            ["pulls" | "pull" | "pr", "checkout" | "co", ..] => self.switched_branch = true,
            _ => {}
        }
    }

    /// `repository` is what `{owner}/{repo}` stands for, if not for the checkout's.
    fn api(&mut self, call: Call<'_>, repository: Option<String>) {
        let options = Options::anywhere(call.args, API_VALUED);
        let Some(endpoint) = options.operands.get(1) else { return };
        let (path, query) = endpoint.split_once('?').unwrap_or((endpoint, ""));
        let path: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
        let writes = match options.value("-X --method") {
            Some(method) => !["GET", "HEAD", "DELETE"].contains(&method.to_uppercase().as_str()),
            None => options.has(FIELDS) || options.has("--input"),
        };
        let act = match path.as_slice() {
            [.., "graphql"] => {
                let request = request(&options, call, |name| name == "query");
                if MUTATIONS.iter().any(|name| request.contains(name)) {
                    Act::BlindMerge("a GraphQL mutation names no pull request by its number")
                } else if request.lines().any(|line| line == UNKNOWN)
                    || (request.contains("mutation") && request.contains(&format!("{UNKNOWN}(")))
                {
                    Act::BlindMerge("its GraphQL query is not written out")
                } else {
                    return;
                }
            }
            _ if !writes => return,
            [before @ .., "pulls", number, last] if last.starts_with("merge") => {
                let decides = |name: &str| !name.contains("title") && !name.contains("message");
                let request = request(&options, call, |name| decides(&name.to_lowercase())) + query;
                let slug = before[before.len().saturating_sub(2)..].join("/");
                let ours = ["{owner}/{repo}", ":owner/:repo"].contains(&slug.as_str());
                let host = options.value("--hostname").map(|host| format!("{host}/"));
                let merge = Merge {
                    pull: Some((*number).to_owned()),
                    repository: if ours {
                        repository
                    } else {
                        Some(host.unwrap_or_default() + &slug)
                    },
                    remote: options.value("-R --remote").map(str::to_owned),
                    squash: request.contains("squash"),
                    bypass: ["merge_when_checks_succeed", "force_merge"].into_iter().find(|name| {
                        let mut given = options.values(FIELDS).chain([request.as_str()]);
                        given.any(|text| text.contains(name))
                    }),
                };
                self.merge(merge, &[&request])
            }
            [.., "repos", _, _, "merges"] | [.., "repos", UNKNOWN, "merges"] => {
                Act::BlindMerge("it merges a branch with no pull request")
            }
            [UNKNOWN] | [.., UNKNOWN, "merge"] => {
                Act::BlindMerge("its endpoint is not written out")
            }
            _ => return,
        };
        self.found(call.scope, act);
    }

    /// `deciding` is any other text that bears on what is merged, or how.
    fn merge(&mut self, merge: Merge, deciding: &[&str]) -> Act {
        let named = [&merge.pull, &merge.repository, &merge.remote].into_iter().flatten();
        let known = named.map(String::as_str).chain(deciding.iter().copied()).all(shell::is_known);
        let moved = std::mem::replace(&mut self.moved_a_pull, true);
        if !known {
            Act::BlindMerge("its arguments are not written out")
        } else if moved || (self.switched_branch && merge.pull.is_none()) {
            Act::BlindMerge("an earlier part of the same command may move its head or its base")
        } else {
            Act::Merge(merge)
        }
    }
}

/// The values of the wanted fields and the request's body, each from the start of a line.
fn request(options: &Options<'_>, call: Call<'_>, wanted: impl Fn(&str) -> bool) -> String {
    let read = |file: &str| {
        let path = call.scope.dir.as_ref().map(|dir| dir.join(file)).filter(|it| it.is_file());
        let bytes = path.and_then(|path| files::read_limited(&path, REQUEST_LIMIT).ok());
        let text = bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        if file == "-" { call.stdin.map(str::to_owned) } else { text }.unwrap_or(UNKNOWN.into())
    };
    let fields = options.values(FIELDS).filter_map(|field| field.split_once('='));
    let values = fields
        .filter(|(name, _)| wanted(name))
        .map(|(_, value)| value.strip_prefix('@').map_or_else(|| value.to_owned(), read));
    values.chain(options.values("--input").map(read)).map(|text| text + "\n").collect()
}
