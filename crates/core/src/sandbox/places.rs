//! The folders, files and variables that the sandbox knows by name. The manual lists them too.

/// Each row has a program, and paths. A missing path is made if that program is installed.
type Table = &'static [(&'static str, &'static str)];

pub(super) const CACHES: Table = &[
    ("sh", "$XDG_CACHE_HOME/"),
    ("", "~/Library/Caches/"),
    ("cargo", "$CARGO_HOME/registry/ $CARGO_HOME/git/"),
    ("cargo", "$CARGO_HOME/.package-cache $CARGO_HOME/.package-cache-mutate"),
    ("", "$CARGO_HOME/.global-cache $RUSTUP_HOME/"),
    ("npm", "$npm_config_cache/ $NPM_CONFIG_CACHE/"),
    ("node", "$XDG_CACHE_HOME/node/ $XDG_CACHE_HOME/node-gyp/ $COREPACK_HOME/"),
    ("node", "$XDG_CACHE_HOME/ms-playwright/ $XDG_CACHE_HOME/puppeteer/ $XDG_CACHE_HOME/Cypress/"),
    ("node", "$XDG_CACHE_HOME/prisma/"),
    ("pnpm", "$PNPM_HOME/ $XDG_CACHE_HOME/pnpm/ $XDG_STATE_HOME/pnpm/"),
    ("", "~/Library/pnpm/ ~/.pnpm-store/"),
    ("yarn", "~/.yarn/ $XDG_CACHE_HOME/yarn/ $YARN_CACHE_FOLDER/"),
    ("bun", "~/.bun/install/cache/"),
    ("deno", "$XDG_CACHE_HOME/deno/ $DENO_DIR/"),
    ("uv", "$XDG_CACHE_HOME/uv/ $UV_CACHE_DIR/ $XDG_DATA_HOME/uv/python/ $UV_PYTHON_INSTALL_DIR/"),
    ("python3", "$XDG_CACHE_HOME/pip/ $PIP_CACHE_DIR/ $XDG_CACHE_HOME/virtualenv/"),
    ("python3", "$XDG_CACHE_HOME/pre-commit/"),
    ("", "$XDG_DATA_HOME/virtualenv/ $XDG_DATA_HOME/virtualenvs/ $XDG_DATA_HOME/hatch/"),
    ("tox", "$XDG_CACHE_HOME/pip/ $XDG_CACHE_HOME/virtualenv/ $XDG_DATA_HOME/virtualenv/"),
    ("nox", "$XDG_CACHE_HOME/pip/ $XDG_CACHE_HOME/virtualenv/ $XDG_DATA_HOME/virtualenv/"),
    ("nox", "$XDG_CACHE_HOME/nox/"),
    ("poetry", "$XDG_CACHE_HOME/pypoetry/ $POETRY_CACHE_DIR/"),
    ("prek", "$XDG_CACHE_HOME/prek/"),
    ("go", "$XDG_CACHE_HOME/go-build/ $GOCACHE/ $GOPATH/pkg/ $GOMODCACHE/"),
    ("golangci-lint", "$XDG_CACHE_HOME/golangci-lint/"),
    ("java", "$GRADLE_USER_HOME/ ~/.m2/repository/ ~/.m2/wrapper/"),
    ("sbt", "~/.sbt/ ~/.ivy2/ $XDG_CACHE_HOME/coursier/"),
    ("dotnet", "~/.dotnet/ ~/.nuget/ $XDG_DATA_HOME/NuGet/ $NUGET_PACKAGES/"),
    ("bundle", "~/.bundle/cache/ ~/.gem/ $XDG_DATA_HOME/gem/ $XDG_CACHE_HOME/gem/"),
    ("bundle", "$BUNDLE_USER_CACHE/"),
    ("mix", "~/.hex/ ~/.mix/ $HEX_HOME/ $MIX_HOME/ $XDG_CACHE_HOME/rebar3/"),
    ("composer", "$XDG_CACHE_HOME/composer/"),
    ("dart", "~/.pub-cache/"),
    ("zig", "$XDG_CACHE_HOME/zig/"),
    ("bazel", "$XDG_CACHE_HOME/bazel/ $XDG_CACHE_HOME/bazelisk/"),
    ("ccache", "$XDG_CACHE_HOME/ccache/ $CCACHE_DIR/"),
    ("sccache", "$XDG_CACHE_HOME/sccache/ $SCCACHE_DIR/"),
];

/// These hold the agents' logins too.
pub(super) const AGENT_STATE: Table = &[
    ("claude", "$CLAUDE_CONFIG_DIR/ $XDG_STATE_HOME/claude/"),
    ("", "~/.claude.json ~/Library/Keychains/"),
    ("codex", "$CODEX_HOME/"),
    ("gemini", "$GEMINI_CLI_HOME/.gemini/"),
    ("opencode", "$XDG_CONFIG_HOME/opencode/ $XDG_DATA_HOME/opencode/ $XDG_STATE_HOME/opencode/"),
    ("opencode", "$XDG_CACHE_HOME/opencode/"),
    ("copilot", "~/.copilot/ $XDG_CACHE_HOME/copilot/"),
    ("qwen", "~/.qwen/"),
];

pub(super) const CLOUD_AND_FORGE_KEYS: Table = &[
    ("", "~/.ssh/ $GNUPGHOME/ ~/.netrc ~/.git-credentials $XDG_CONFIG_HOME/git/credentials"),
    ("", "$GH_CONFIG_DIR/ $XDG_CONFIG_HOME/hub $XDG_CONFIG_HOME/glab-cli/"),
    ("", "$XDG_CONFIG_HOME/tea/ ~/.tea/ ~/Library/Application%20Support/tea/"),
    ("", "~/.aws/ $AWS_SHARED_CREDENTIALS_FILE $AWS_WEB_IDENTITY_TOKEN_FILE $AZURE_CONFIG_DIR/"),
    ("", "$CLOUDSDK_CONFIG/ $GOOGLE_APPLICATION_CREDENTIALS ~/.kube/ $KUBECONFIG ~/.oci/"),
    ("", "$XDG_CONFIG_HOME/doctl/ ~/.fly/config.yml ~/.vault-token"),
    ("", "~/.terraform.d/credentials.tfrc.json"),
];

pub const CLOUD_AND_FORGE_VARIABLES: &str = "SSH_AUTH_SOCK SSH_ASKPASS GIT_ASKPASS \
    GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN \
    GITHUB_PERSONAL_ACCESS_TOKEN ACTIONS_RUNTIME_TOKEN ACTIONS_ID_TOKEN_REQUEST_TOKEN \
    GITEA_TOKEN GITEA_SERVER_TOKEN FORGEJO_TOKEN GITLAB_TOKEN GL_TOKEN CI_JOB_TOKEN \
    BITBUCKET_TOKEN AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN \
    AZURE_CLIENT_SECRET ARM_CLIENT_SECRET GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CREDENTIALS \
    CLOUDSDK_AUTH_ACCESS_TOKEN CLOUDFLARE_API_TOKEN DIGITALOCEAN_ACCESS_TOKEN FLY_API_TOKEN \
    HEROKU_API_KEY VAULT_TOKEN";

/// Where programs look while the variable is unset.
pub fn default_of(variable: &str) -> Option<SandboxPlace> {
    let written = match variable {
        "XDG_CACHE_HOME" => "~/.cache",
        "XDG_CONFIG_HOME" => "~/.config",
        "XDG_DATA_HOME" => "~/.local/share",
        "XDG_STATE_HOME" => "~/.local/state",
        "AZURE_CONFIG_DIR" => "~/.azure",
        "CARGO_HOME" => "~/.cargo",
        "CLAUDE_CONFIG_DIR" => "~/.claude",
        "CLOUDSDK_CONFIG" => "~/.config/gcloud",
        "CODEX_HOME" => "~/.codex",
        "GEMINI_CLI_HOME" => "~",
        "GH_CONFIG_DIR" => "$XDG_CONFIG_HOME/gh",
        "GNUPGHOME" => "~/.gnupg",
        "GOPATH" => "~/go",
        "GRADLE_USER_HOME" => "~/.gradle",
        "PNPM_HOME" => "$XDG_DATA_HOME/pnpm",
        "RUSTUP_HOME" => "~/.rustup",
        "npm_config_cache" => "~/.npm",
        _ => return None,
    };
    Some(SandboxPlace { program: "", written })
}

/// A path that starts at the home folder or at a variable.
#[derive(Clone, Copy, Debug)]
pub struct SandboxPlace {
    /// The program for which it is made. Empty if it is never made.
    pub program: &'static str,
    written: &'static str,
}

impl SandboxPlace {
    pub(super) fn all(table: Table) -> impl Iterator<Item = Self> {
        let row = |&(program, paths): &(&'static str, &'static str)| {
            paths.split(' ').map(move |written| Self { program, written })
        };
        table.iter().flat_map(row)
    }

    /// `None` for the home folder.
    pub fn variable(self) -> Option<&'static str> {
        self.written.split('/').next()?.strip_prefix('$')
    }

    /// From the variable's folder, or from the home folder.
    pub fn rest(self) -> String {
        self.written.split_once('/').unwrap_or_default().1.replace("%20", " ")
    }

    pub fn is_folder(self) -> bool {
        self.written.ends_with('/')
    }
}
