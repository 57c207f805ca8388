//! Stands between tea and Gitea, and delays, fails or drops requests at seeded moments.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::Gitea;
use crate::support::{Checkout, fraction};

/// Each request that reached Gitea: its first line, its body, and Gitea's whole answer.
pub type Passed = Arc<Mutex<Vec<[String; 3]>>>;

impl Gitea<'_> {
    /// From now on this part of tea's requests fails, before or after Gitea has seen them. Git is spared.
    pub fn add_faults(&self, repo: &Checkout, seed: usize, part: f64) -> Passed {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let logins = self.world.read("home/.config/tea/config.yml");
        self.world.write("home/.config/tea/config.yml", logins.replace(&self.url, &url));
        repo.git(&["config", &format!("url.{}.insteadOf", self.url), &url]);
        repo.git(&["remote", "set-url", "origin", &format!("{url}/op/widgets.git")]);
        let (passed, server) = (Passed::default(), self.url.replace("http://", ""));
        let kept = passed.clone();
        std::thread::spawn(move || {
            for (count, client) in listener.incoming().flatten().enumerate() {
                let (passed, server) = (kept.clone(), server.clone());
                let draw = move |what: &str| fraction((seed, count, what));
                std::thread::spawn(move || relay(&client, &server, &passed, part, draw));
            }
        });
        passed
    }
}

fn relay(
    mut client: &TcpStream,
    server: &str,
    passed: &Passed,
    part: f64,
    draw: impl Fn(&str) -> f64,
) -> std::io::Result<()> {
    let mut request = BufReader::new(client);
    let lines = request.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|it| !it.is_empty()).collect();
    let length = head.iter().find_map(|it| it.strip_prefix("Content-Length: ")?.parse().ok());
    let mut body = String::new();
    request.take(length.unwrap_or(0)).read_to_string(&mut body)?;
    let is_write = !head[0].starts_with("GET");
    // Writes are few, and they are what must not be repeated.
    let fails = draw("fails") < if is_write { 4.0 * part } else { part };
    let fail = |mut client: &TcpStream| match draw("how") < 0.5 {
        true => client.write_all(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n"),
        false => Ok(()),
    };
    if fails {
        if draw("when") < 0.3 {
            return fail(client);
        } else if is_write && draw("when") < 0.6 {
            // The answer comes first, and the work a little later.
            fail(client)?;
            client.shutdown(std::net::Shutdown::Both)?;
            std::thread::sleep(Duration::from_millis(500));
        }
    }
    std::thread::sleep(Duration::from_millis(100).mul_f64(draw("lag")));
    let (mut gitea, mut answer) = (TcpStream::connect(server)?, Vec::new());
    write!(gitea, "{}\r\nConnection: close\r\n\r\n{body}", head.join("\r\n"))?;
    gitea.read_to_end(&mut answer)?;
    passed.lock().unwrap().push([head[0].clone(), body, String::from_utf8_lossy(&answer).into()]);
    if fails { fail(client) } else { client.write_all(&answer) }
}
