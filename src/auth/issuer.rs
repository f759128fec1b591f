//! Checking one identity provider's tokens.

use std::collections::BTreeMap;

use jsonwebtoken::{Algorithm, Validation, errors::ErrorKind};
use serde_json::Value;

use super::{AuthError, KeySet};
use crate::{
    diagnosis::Diagnosis,
    store::{check_user, digest},
};

/// For clocks that disagree.
const LEEWAY_SECONDS: u64 = 30;
/// How the `iss` of Entra ID's version 1 and version 2 tokens begins. The tenant's id comes next.
const ENTRA_ROOTS: [&str; 2] = ["https://sts.windows.net/", "https://login.microsoftonline.com/"];

pub struct Issuer {
    /// Its users are called `NAME|SUBJECT`, so they can never be another issuer's, or a key's.
    pub name: String,
    /// The `iss` of its tokens. Entra ID has one for each version of them.
    pub ids: Vec<String>,
    /// A token must be for one of these.
    pub audiences: Vec<String>,
    /// The claim that says whom a token is for. Clerk and Cognito do not use `aud`.
    pub audience_claim: String,
    pub algorithms: Vec<Algorithm>,
    /// The claim that names the user.
    pub user_claim: String,
    /// Subjects that stand for another user, such as one who has a key too.
    pub users: BTreeMap<String, String>,
    pub keys: KeySet,
}

impl Issuer {
    pub fn scopes(&self, user: &str) -> bool {
        user.split_once('|').is_some_and(|(scope, _)| scope == self.name)
    }

    /// With no token to try, it can show only that there are keys to check one with.
    pub async fn diagnose(&self) -> Diagnosis {
        let is_entra = self.ids.iter().any(|id| entra_tenant(id).is_some());
        let takes_version_1 = self.ids.iter().any(|id| id.starts_with(ENTRA_ROOTS[0]));
        match self.keys.count(&self.algorithms).await {
            Err(error) => Diagnosis::broken(
                format!("its keys could not be fetched: {error}"),
                "set jwks_url to the jwks_uri in the provider's /.well-known/openid-configuration",
            ),
            Ok(0) => Diagnosis::broken(
                format!("none of its keys signs with {:?}", self.algorithms),
                "set algorithms to the `alg` of its tokens, and check jwks_url",
            ),
            Ok(_) if is_entra && !takes_version_1 => Diagnosis::doubtful(
                "Entra ID issues version 1 tokens unless the app's manifest asks for version 2",
                "add https://sts.windows.net/TENANT_ID/ to `issuer`; docs/operations.md has the rest",
            ),
            Ok(count) => Diagnosis::sound(format!("its key set was fetched; usable keys: {count}")),
        }
    }

    /// Whether `iss` names an Entra ID tenant that is configured here, for either token version.
    pub(super) fn shares_tenant_with(&self, iss: &str) -> bool {
        entra_tenant(iss)
            .is_some_and(|tenant| self.ids.iter().any(|id| entra_tenant(id) == Some(tenant)))
    }

    pub(super) async fn user_of(&self, token: &str) -> Result<String, AuthError> {
        let header = jsonwebtoken::decode_header(token)
            .ok()
            .filter(|header| self.algorithms.contains(&header.alg));
        let header =
            header.ok_or(AuthError::BadToken("is not signed with an allowed algorithm"))?;
        let mut rules = Validation::new(header.alg);
        rules.set_required_spec_claims(&["exp", "iss"]);
        rules.set_issuer(&self.ids);
        (rules.validate_aud, rules.validate_nbf, rules.leeway) = (false, true, LEEWAY_SECONDS);

        let mut fault = "is signed with an unknown key";
        for key in self.keys.matching(&header).await? {
            fault = match jsonwebtoken::decode::<Value>(token, &key, &rules) {
                Ok(token) => return self.user_in(&token.claims),
                Err(error) => match error.kind() {
                    ErrorKind::ExpiredSignature => return Err(AuthError::BadToken("has expired")),
                    ErrorKind::ImmatureSignature => "is not valid yet",
                    ErrorKind::MissingRequiredClaim(_) => "lacks exp",
                    _ => "has a wrong signature",
                },
            };
        }
        Err(AuthError::BadToken(fault))
    }

    fn user_in(&self, claims: &Value) -> Result<String, AuthError> {
        let named = match &claims[&self.audience_claim] {
            Value::Null if self.audience_claim == "aud" => {
                return Err(AuthError::BadToken(
                    "lacks aud, and its issuer has no other audience_claim",
                ));
            }
            Value::Null => return Err(AuthError::BadToken("lacks its issuer's audience_claim")),
            Value::Array(several) => several,
            one => std::slice::from_ref(one),
        };
        if !named.iter().any(|named| self.audiences.iter().any(|ours| named == ours)) {
            return Err(AuthError::BadToken("is for another audience"));
        }
        let subject = claims[&self.user_claim].as_str().filter(|subject| !subject.is_empty());
        let subject = subject.ok_or(AuthError::BadToken("names no user"))?;
        if let Some(mapped) = self.users.get(subject) {
            return Ok(mapped.clone());
        }
        // A subject that is unfit for a partition is hashed, and none can pose as such a hash.
        let plain = Some(format!("{}|{subject}", self.name));
        let plain = plain.filter(|user| check_user(user).is_ok() && !subject.starts_with('#'));
        Ok(plain.unwrap_or_else(|| format!("{}|#{}", self.name, digest(&[subject]))))
    }
}

fn entra_tenant(iss: &str) -> Option<&str> {
    ENTRA_ROOTS.iter().find_map(|root| iss.strip_prefix(root))?.split('/').next()
}
