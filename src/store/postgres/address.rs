//! A `postgres://` URL, with libpq's `sslmode` and `sslrootcert`. Unlike libpq, this checks the
//! host name whenever it checks the certificate.

use std::{fmt, path::PathBuf, str::FromStr, time::Duration};

use percent_encoding::percent_decode_str;
use tokio_postgres::{
    Config,
    config::{Host, SslMode},
};

/// Supabase's smallest plans allow 15, and a command such as `export` needs some too.
pub const DEFAULT_CONNECTIONS: usize = 12;
const DEFAULT_PORT: u16 = 5432;
const NETWORK_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Address {
    pub(super) config: Config,
    pub(super) trust: Trust,
    /// The most that are open at once. At least two.
    pub connections: usize,
}

/// Whose word is taken for the server's certificate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trust {
    Anyone,
    System,
    File(PathBuf),
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(url: &str) -> Result<Self, Self::Err> {
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let (mut mode, mut roots, mut others) = ("prefer", None, Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", value)) => mode = value,
                Some(("sslrootcert", value)) => {
                    roots = Some(percent_decode_str(value).decode_utf8_lossy())
                }
                _ => others.push(pair),
            }
        }
        let config = format!("{base}?{}", others.join("&")).parse::<Config>();
        let mut config = config.map_err(
            |_| "must look like postgres://USER:PASSWORD@HOST/DATABASE, with known parameters only",
        )?;
        // The rest of such a password would be logged as the host's name.
        if matches!(config.get_hosts(), [Host::Tcp(name), ..] if name.contains('@')) {
            return Err("has an @ in its user or password, which must be written %40");
        }
        let trust = match (roots.as_deref(), mode) {
            (Some("system"), _) | (None, "verify-ca" | "verify-full") => Trust::System,
            (Some(file), _) => Trust::File(file.into()),
            (None, _) => Trust::Anyone,
        };
        config.ssl_mode(match mode {
            "disable" => SslMode::Disable,
            "allow" | "prefer" if trust == Trust::Anyone => SslMode::Prefer,
            "allow" | "prefer" | "require" | "verify-ca" | "verify-full" => SslMode::Require,
            _ => return Err("has an sslmode other than disable, prefer, require or verify-full"),
        });
        // Without these, a connection to a server that vanished would hang for many minutes.
        config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(NETWORK_TIMEOUT));
        config.tcp_user_timeout(3 * NETWORK_TIMEOUT).keepalives_idle(3 * NETWORK_TIMEOUT);
        if config.get_application_name().is_none() {
            config.application_name("agui-gateway");
        }
        Ok(Self { config, trust, connections: DEFAULT_CONNECTIONS })
    }
}

impl fmt::Display for Address {
    /// Leaves out the user and the password, so that the address can be logged.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = match self.config.get_hosts() {
            [Host::Tcp(name), ..] => name,
            _ => "",
        };
        let port = self.config.get_ports().first().filter(|port| **port != DEFAULT_PORT);
        let port = port.map(|port| format!(":{port}")).unwrap_or_default();
        write!(
            formatter,
            "postgres://{host}{port}/{}",
            self.config.get_dbname().unwrap_or_default()
        )
    }
}
