//! Finds which of tea's logins is for a remote. The tokens beside them stay tea's.

use git_gate_repo::environment;
use git_gate_repo::remote::Address;
use serde::Deserialize;

#[derive(Deserialize)]
struct Config {
    logins: Vec<Login>,
}

#[derive(Deserialize)]
struct Login {
    name: String,
    url: String,
    ssh_host: Option<String>,
    #[serde(default)]
    default: bool,
}

impl Login {
    fn serves(&self, remote: &Address) -> bool {
        let Some(server) = Address::parse(&self.url) else { return false };
        if remote.is_web {
            return (&server.host, server.port) == (&remote.host, remote.port);
        }
        let ssh_host = self.ssh_host.as_deref().and_then(|host| host.split(':').next());
        server.host == remote.host || ssh_host == Some(&remote.host)
    }
}

/// The login's name. Where a server has several, tea's default wins.
pub(crate) fn name_for(remote: &Address) -> Option<String> {
    let home = environment::home().ok()?;
    let places = [
        environment::config_dir().ok()?.with_file_name("tea").join("config.yml"),
        home.join("Library/Application Support/tea/config.yml"),
        home.join(".tea/tea.yml"),
    ];
    let written = places.iter().find_map(|place| std::fs::read_to_string(place).ok())?;
    let logins = serde_saphyr::from_str::<Config>(&written).ok()?.logins;
    let serving = logins.into_iter().filter(|login| login.serves(remote));
    serving.min_by_key(|login| !login.default).map(|login| login.name)
}
