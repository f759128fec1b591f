//! Signing in with an identity provider's tokens, hashed keys, and agents for some users only.

use aws_lc_rs::{
    hmac,
    rand::SystemRandom,
    rsa::{KeyPair, KeySize},
    signature::{KeyPair as _, RSA_PKCS1_SHA256, RSA_PKCS1_SHA512},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};

use crate::support::{agent::*, *};

/// Signs by hand, so that the tests share no JWT code with the gateway.
pub struct Signer {
    id: &'static str,
    key: KeyPair,
}

impl Signer {
    pub fn new(id: &'static str) -> Self {
        Self { id, key: KeyPair::generate(KeySize::Rsa2048).unwrap() }
    }

    pub fn key_set(&self) -> Value {
        let public = self.key.public_key();
        let [n, e] = [
            public.modulus().big_endian_without_leading_zero(),
            public.exponent().big_endian_without_leading_zero(),
        ]
        .map(|number| BASE64.encode(number));
        json!({"keys": [{"kty": "novel"}, {"kty": "RSA", "use": "sig", "kid": self.id, "n": n, "e": e}]})
    }

    fn token(&self, algorithm: &str, changes: Value) -> String {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64;
        let mut claims = json!({"iss": "https://corp.example/", "aud": ["gateway"], "sub": "ana", "exp": now + 600});
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        let message = [json!({"alg": algorithm, "kid": self.id}), claims]
            .map(|part| BASE64.encode(part.to_string()))
            .join(".");
        let mut signature = vec![0; self.key.public_modulus_len()];
        match algorithm {
            "none" => signature.clear(),
            "HS256" => {
                let secret = hmac::Key::new(hmac::HMAC_SHA256, self.key.public_key().as_ref());
                signature = hmac::sign(&secret, message.as_bytes()).as_ref().to_vec();
            }
            _ => {
                let padding =
                    if algorithm == "RS256" { &RSA_PKCS1_SHA256 } else { &RSA_PKCS1_SHA512 };
                self.key
                    .sign(padding, &SystemRandom::new(), message.as_bytes(), &mut signature)
                    .unwrap();
            }
        }
        format!("Bearer {message}.{}", BASE64.encode(signature))
    }

    fn client(&self, gateway: &Client, subject: &str) -> Client {
        gateway.with("authorization", &self.token("RS256", json!({"sub": subject})))
    }
}

async fn with_issuer(config: &str) -> (Gateway, Signer, Receiver) {
    let signer = Signer::new("first");
    let provider = Receiver::start(200, signer.key_set()).await;
    let issuer = format!(
        "name = 'corp'\nissuer = 'https://corp.example/'\naudience = 'gateway'\njwks_url = '{}'",
        provider.url
    );
    let (gateway, _) = start(&format!(
        "keys = [{{ user = 'ana', key = 'ana-key' }}]\n[[issuers]]\n{issuer}\n{config}"
    ))
    .await;
    (gateway, signer, provider)
}

#[tokio::test]
async fn only_a_sound_token_is_taken() {
    let (gateway, signer, provider) = with_issuer("jwks_refetch_seconds = 3600").await;
    let cases = [
        (signer.token("RS256", json!({"exp": 1})), "expired"),
        (signer.token("RS256", json!({"exp": null})), "lacks exp"),
        (signer.token("RS256", json!({"nbf": 99_999_999_999_u64})), "not valid yet"),
        (signer.token("RS256", json!({"aud": "other"})), "another audience"),
        (signer.token("RS256", json!({"iss": "https://other.example/"})), "unknown issuer"),
        (signer.token("RS256", json!({"sub": ""})), "names no user"),
        (signer.token("none", json!({})), "allowed algorithm"),
        (signer.token("HS256", json!({})), "allowed algorithm"),
        (signer.token("RS512", json!({})), "allowed algorithm"),
        (Signer::new("first").token("RS256", json!({})), "wrong signature"),
        (Signer::new("stranger").token("RS256", json!({})), "unknown key"),
        ("Bearer a.b.c".to_owned(), "cannot be read"),
    ];
    for (token, cause) in cases {
        let reply = gateway.with("authorization", &token).get("/api/inbox").await;
        assert!(reply.refused(401, "unauthorized").contains(cause), "{cause}: {}", reply.body);
    }
    assert_eq!(signer.client(&gateway, "ana").capture("milk").await.end(), "success");
    assert_eq!(provider.received().len(), 1);
    signer.client(&gateway, "ana").get("/metrics").await.refused(403, "forbidden");
}

/// The user that each set of claims signs in as, or else the refusal.
async fn sign_in(settings: &str, claims: &[Value]) -> Vec<String> {
    let signer = Signer::new("first");
    let keys = Receiver::start(200, signer.key_set()).await;
    let (gateway, _) =
        start(&format!("[[issuers]]\nname = 'idp'\njwks_url = '{}'\n{settings}", keys.url)).await;
    let mut results = Vec::new();
    for claims in claims {
        let client = gateway.with("authorization", &signer.token("RS256", claims.clone()));
        let reply = client.get("/api/inbox").await;
        results.push(match reply.status {
            200 => {
                client.capture(&unique()).await;
                gateway.setup.query("SELECT group_concat(DISTINCT partition) FROM agui_documents WHERE kind = 'item'")
            }
            _ => reply.refused(401, "unauthorized").to_owned(),
        });
    }
    results
}

#[tokio::test]
async fn clerks_and_cognitos_tokens_name_their_audience_in_another_claim() {
    for claim in ["azp", "client_id"] {
        let issuer = "issuer = 'https://corp.example/'\naudience = ['web', 'gateway']";
        let claims = [json!({"aud": null, claim: "web"}), json!({claim: "another"}), json!({})];
        assert_eq!(
            sign_in(&format!("{issuer}\naudience_claim = '{claim}'"), &claims).await,
            [
                "idp|ana",
                "The token is for another audience.",
                "The token lacks its issuer's audience_claim."
            ]
        );
        assert!(sign_in(issuer, &claims[..1]).await[0].contains("audience_claim"));
    }
}

#[tokio::test]
async fn both_versions_of_entra_ids_tokens_are_one_user() {
    let [first, second] =
        ["https://sts.windows.net/t1/", "https://login.microsoftonline.com/t1/v2.0"];
    let claims = [
        json!({"iss": first, "aud": "api://app", "sub": "x", "oid": "0-1"}),
        json!({"iss": second, "aud": "app", "sub": "y", "oid": "0-1"}),
        json!({"iss": "https://sts.windows.net/t2/", "aud": "app", "oid": "0-1"}),
    ];
    let rest = "audience = ['api://app', 'app']\nuser_claim = 'oid'";
    assert_eq!(
        sign_in(&format!("issuer = ['{first}', '{second}']\n{rest}"), &claims).await,
        ["idp|0-1", "idp|0-1", "The token is from an unknown issuer."]
    );
    assert!(
        sign_in(&format!("issuer = '{second}'\n{rest}"), &claims).await[0].contains("each version")
    );
}

#[tokio::test]
async fn a_tokens_user_is_nobody_else_unless_it_is_mapped() {
    let (gateway, signer, _) = with_issuer("users = { 1001 = 'ana' }").await;
    gateway.with("authorization", "Bearer ana-key").capture("hers").await;
    assert_eq!(signer.client(&gateway, "1001").items().await.len(), 1);
    for subject in ["ana", "$system", "a\nb", &"long".repeat(99)] {
        let client = signer.client(&gateway, subject);
        client.capture("theirs").await;
        assert_eq!(client.items().await.len(), 1);
    }
}

#[tokio::test]
async fn keys_rotate_and_an_outage_of_the_provider_locks_nobody_out() {
    let (gateway, old, provider) =
        with_issuer("jwks_refetch_seconds = 0.05\njwks_cache_seconds = 0.05").await;
    let until = async |signer: &Signer, status| {
        let client = signer.client(&gateway, "ana");
        eventually("the keys to change", async || {
            (client.get("/api/inbox").await.status == status).then_some(())
        })
        .await;
    };
    provider.answer(500, Value::Null);
    old.client(&gateway, "ana").get("/api/inbox").await.refused(503, "auth_unavailable");
    provider.answer(200, old.key_set());
    until(&old, 200).await;

    let new = Signer::new("second");
    provider.answer(200, new.key_set());
    until(&new, 200).await;
    until(&old, 401).await;

    provider.answer(500, Value::Null);
    let fetches = provider.received().len();
    while provider.received().len() < fetches + 2 {
        new.client(&gateway, "ana").get("/api/inbox").await.ok();
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
}

#[tokio::test]
async fn a_new_key_works_from_its_hash_alone() {
    let made = Setup::new("").run(&["key", "new", "--user", "O\"Neill"]).await;
    let [key, config] = [made.stdout, made.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(!config.contains(key.trim()));
    let gateway = Setup::new(&config).start().await;
    gateway.with("authorization", &format!("Bearer {}", key.trim())).get("/api/inbox").await.ok();
    let hash = config.rsplit('"').nth(1).unwrap();
    gateway
        .with("authorization", &format!("Bearer {hash}"))
        .get("/api/inbox")
        .await
        .refused(401, "unauthorized");
}

#[tokio::test]
async fn an_agent_for_some_users_is_closed_to_the_rest_on_start_resume_and_handoff() {
    let (model, agent) = (MockModel::start().await, MockAgent::start().await);
    let setup = Setup::new("capture.handoffs = ['remote']").with_model(&model).env("USERS", "def*");
    let gateway = agent.behind(setup, "users = ['${USERS}']").start().await;
    agent.script([Turn::of([]).pause(json!([{"id": "i", "reason": "r"}]))]);
    let parked = gateway.remote(&input("t", "hi")).await;

    let gateway = gateway.kill().await.env("USERS", "ben").start().await;
    for body in [input("u", "hi"), resume(&parked, json!("yes"))] {
        gateway.post("/api/agent/remote/run", &body).await.refused(403, "forbidden");
    }
    gateway
        .post("/api/ag-ui/respond", &json!({"thread_id": "t", "response": "yes"}))
        .await
        .refused(403, "forbidden");
    model.script_orchestrator([Script::call("handoff_to_remote", json!({}))]);
    assert_eq!(gateway.capture("look this up").await.text(), "Filed → Admin (0.90)");
    assert!(!model.calls()[0].body.to_string().contains("handoff_to_remote"));
    assert_eq!((agent.calls().len(), gateway.pending().await.len()), (1, 1));
    assert_eq!(gateway.get("/api/info").await.ok()["agents"]["remote"], Value::Null);
}
