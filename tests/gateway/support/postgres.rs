//! A throwaway PostgreSQL cluster on loopback, from Debian's package or from `pg_ctl` on the path,
//! and a pooler in front of one.

use std::{
    fs,
    os::unix::{
        fs::{MetadataExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Cluster {
    folder: TempDir,
    port: u16,
    is_root: bool,
}

/// pgbouncer in transaction mode, with fewer connections to the server than it has clients.
pub struct Pooler {
    pub url: String,
    _process: tokio::process::Child,
    _cluster: Cluster,
}

/// Below the range that the system hands out, so that no client takes it during a restart.
fn free_port() -> u16 {
    let is_free = |port: &u16| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok();
    std::iter::repeat_with(|| fastrand::u16(10_000..30_000)).find(is_free).unwrap()
}

impl Pooler {
    pub async fn start() -> Self {
        let (cluster, port) = (Cluster::start().await, free_port());
        // Taking connections in turn makes sure that a client's next transaction has another.
        let settings = format!(
            "[databases]\npostgres = host=127.0.0.1 port={} user=gateway\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
             auth_type = any\npool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1\n",
            cluster.port
        );
        fs::write(cluster.folder.path().join("pgbouncer.ini"), settings).unwrap();
        let mut command =
            tokio::process::Command::from(cluster.command("pgbouncer", "--quiet pgbouncer.ini"));
        let mut process = command.kill_on_drop(true).spawn().expect("cannot run pgbouncer");
        while tokio::net::TcpStream::connect(("127.0.0.1", port)).await.is_err() {
            assert!(process.try_wait().unwrap().is_none(), "pgbouncer did not start");
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
        let url = format!("postgres://gateway@127.0.0.1:{port}/postgres");
        Self { url, _process: process, _cluster: cluster }
    }
}

impl Cluster {
    pub async fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let is_root = folder.path().metadata().unwrap().uid() == 0;
        if is_root {
            chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let port = free_port();
        let cluster = Self { folder, port, is_root };
        // A collation that is not byte order, as most databases have.
        cluster.run("initdb", "-D data -U gateway -A trust -E UTF8 --locale=C --locale-provider=icu --icu-locale=en --no-sync").await;
        cluster.configure(&format!(
            "port = {port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''"
        ));
        cluster.run("pg_ctl", "-D data -l log start").await;
        cluster
    }

    pub fn url(&self) -> String {
        format!("postgres://gateway@127.0.0.1:{}/postgres", self.port)
    }

    pub async fn crash_and_restart(&self) {
        self.run("pg_ctl", "-D data -l log -m immediate restart").await;
    }

    #[allow(dead_code, reason = "only the tests of the change feed use it")]
    pub async fn log_statements(&self) {
        self.configure("log_statement = 'all'");
        self.run("pg_ctl", "-D data reload").await;
    }

    #[allow(dead_code, reason = "only the tests of the change feed use it")]
    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    /// The database as SQL, without the commands that only a recent `psql` knows.
    #[allow(dead_code, reason = "only the tests of released stores use it")]
    pub async fn dump(&self) -> String {
        self.run("pg_dump", &format!("--no-owner --file dump.sql {}", self.url())).await;
        let dump = fs::read_to_string(self.folder.path().join("dump.sql")).unwrap();
        let is_recent =
            |line: &str| ["\\restrict", "\\unrestrict"].iter().any(|name| line.starts_with(name));
        dump.split_inclusive('\n').filter(|line| !is_recent(line)).collect()
    }

    #[allow(dead_code, reason = "only the tests of released stores use it")]
    pub async fn restore(&self, dump: &str) {
        fs::write(self.folder.path().join("dump.sql"), dump).unwrap();
        self.run("psql", &format!("--set ON_ERROR_STOP=1 --file dump.sql {}", self.url())).await;
    }

    /// Returns the server's certificate, which signs itself.
    #[allow(dead_code, reason = "only the store's own tests use it")]
    pub async fn enable_tls(&self) -> PathBuf {
        let request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 \
            -addext basicConstraints=CA:FALSE -keyout data/server.key -out data/server.crt";
        self.run("openssl", request).await;
        self.configure("ssl = on");
        self.crash_and_restart().await;
        self.folder.path().join("data/server.crt")
    }

    fn configure(&self, settings: &str) {
        let path = self.folder.path().join("data/postgresql.conf");
        fs::write(&path, format!("{}\n{settings}\n", fs::read_to_string(&path).unwrap())).unwrap();
    }

    async fn run(&self, program: &str, arguments: &str) {
        let output = tokio::process::Command::from(self.command(program, arguments)).output().await;
        let output = output.unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
        assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    }

    fn command(&self, program: &str, arguments: &str) -> Command {
        let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let debian = versions
            .map(|version| version.path().join("bin").join(program))
            .chain([Path::new("/usr/sbin").join(program)])
            .filter(|path| path.exists())
            .max();
        let mut command = Command::new(debian.as_deref().unwrap_or(Path::new(program)));
        command.args(arguments.split_whitespace()).current_dir(self.folder.path());
        if self.is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.command("pg_ctl", "-D data -m immediate stop").output();
    }
}
