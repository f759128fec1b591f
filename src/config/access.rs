//! Who may call, and from where: keys, issuers and origins.

use std::time::Duration;

use jsonwebtoken::{Algorithm, AlgorithmFamily};
use reqwest::header::HeaderValue;
use secrecy::ExposeSecret;
use url::Url;

use super::{
    section::{Environment, Section},
    values::{DAY, credential, plain_name, web_url},
};
use crate::{
    auth::{Auth, DEFAULT_USER, Issuer, KeyHash, KeySet, Keys},
    outbound::is_loopback,
    store::check_user,
};

pub fn auth(root: &mut Section, environment: Environment) -> Auth {
    let mut issuers: Vec<Issuer> = Vec::new();
    for mut entry in root.sections("issuers") {
        let Some(issuer) = issuer(&mut entry) else { continue };
        if issuers.iter().any(|other| {
            other.name == issuer.name || other.ids.iter().any(|id| issuer.ids.contains(id))
        }) {
            entry.complain("name", "or its issuer is the same as in an earlier block");
        }
        issuers.push(issuer);
    }
    Auth { keys: keys(root, &issuers, environment), issuers }
}

fn keys(root: &mut Section, issuers: &[Issuer], environment: Environment) -> Keys {
    let hashed = |text: &str| credential(text).map(|key| KeyHash::of(key.expose_secret()));
    let mut keys = Keys::default();
    match environment("AGUI_API_KEY").as_deref().map(hashed) {
        Some(Ok(key)) => drop(keys.add(DEFAULT_USER, key)),
        Some(Err(problem)) => root.complain("AGUI_API_KEY", problem),
        None => {}
    }
    for mut entry in root.sections("keys") {
        entry.require(&["user"]);
        if entry.has("key") == entry.has("key_sha256") {
            entry.complain("key", "or key_sha256 is needed, and not both");
        }
        let user = entry.parsed("user", |name| {
            if issuers.iter().any(|issuer| issuer.scopes(name)) {
                return Err("is a name that an issuer's token could have; map that subject in its `users` instead");
            }
            check_user(name).map(|()| name.to_owned())
        });
        if let (Some(user), Some(key)) =
            (user, entry.parsed("key", hashed).or(entry.parsed("key_sha256", str::parse)))
            && !keys.add(&user, key)
        {
            entry.complain("key", "is also the key of another user, in keys or AGUI_API_KEY");
        }
    }
    keys
}

fn issuer(entry: &mut Section) -> Option<Issuer> {
    entry.require(&["name", "issuer", "audience", "jwks_url"]);
    let name = entry.parsed("name", plain_name);
    let (ids, audiences) = (entry.one_or_more("issuer"), entry.one_or_more("audience"));
    let audience_claim = entry.text("audience_claim").unwrap_or_else(|| "aud".to_owned());
    let url = entry.parsed("jwks_url", secure_url);
    let mut algorithms = entry.each_parsed("algorithms", asymmetric);
    algorithms.extend(algorithms.is_empty().then_some(Algorithm::RS256));
    let user_claim = entry.text("user_claim").unwrap_or_else(|| "sub".to_owned());
    let users = entry.free_table("users").into_iter().filter_map(|(subject, user)| {
        let user = user.as_str().unwrap_or_default().trim();
        check_user(user)
            .map_err(|problem| entry.complain(&format!("users.{subject}"), problem))
            .ok()?;
        Some((subject, user.to_owned()))
    });
    let users = users.collect();
    let max_age = entry.seconds("jwks_cache_seconds", 600.0, 0.05..=DAY);
    let pause: Duration = entry.seconds("jwks_refetch_seconds", 10.0, 0.05..=DAY);
    Some(Issuer {
        name: name?,
        ids,
        audiences,
        audience_claim,
        algorithms,
        user_claim,
        users,
        keys: KeySet::new(url?, max_age, pause),
    })
}

/// The key set must come over TLS, since whoever could alter it could sign in as anyone.
fn secure_url(text: &str) -> Result<Url, &'static str> {
    let is_secure =
        |url: &Url| url.scheme() == "https" || url.host().is_some_and(|host| is_loopback(&host));
    Some(web_url(text)?)
        .filter(is_secure)
        .ok_or("must start with https://, unless it is on loopback")
}

/// HMAC is refused, since anyone could sign a token by using the public key as its secret.
fn asymmetric(text: &str) -> Result<Algorithm, &'static str> {
    let algorithm = text
        .parse()
        .ok()
        .filter(|algorithm| !AlgorithmFamily::Hmac.algorithms().contains(algorithm));
    algorithm.ok_or("may name RS256, RS384, RS512, PS256, PS384, PS512, ES256, ES384 and EdDSA")
}

pub fn origins(mut cors: Section, is_open: bool) -> Vec<HeaderValue> {
    cors.each_parsed("origins", |text| match text {
        "*" if is_open => {
            Err("may be * only with keys or issuers, or any web page could use the gateway")
        }
        "*" => Ok(HeaderValue::from_static("*")),
        _ => {
            // Apps in a web view have schemes of their own, such as capacitor://localhost.
            let url = text
                .parse::<Url>()
                .ok()
                .filter(|url| url.has_host() && url.path().len() <= 1 && !text.contains('*'));
            let origin = url.and_then(|url| url.as_str().trim_end_matches('/').parse().ok());
            origin.ok_or(
                "must each be a scheme and a host with no path, such as https://app.example.com",
            )
        }
    })
}
