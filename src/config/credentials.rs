//! How the gateway signs in to a server: by a key, or as an Entra ID identity.

use super::{
    section::Section,
    values::{credential, headers},
};
#[cfg(feature = "entra")]
use crate::entra::{Identity, Kind};
use crate::model::Credentials;

/// Reads the credentials for a model's server or a speech server.
pub fn read(server: &mut Section) -> Credentials {
    Credentials {
        key: server.parsed("key", credential),
        key_header: server.parsed("key_header", |text| {
            text.parse().map_err(|_| "must be \"authorization\" or \"api-key\"")
        }),
        #[cfg(feature = "entra")]
        identity: identity(server).map(|identity| std::sync::Arc::new(identity) as _),
        #[cfg(not(feature = "entra"))]
        identity: server.parsed("identity", |_| Err("needs a build with the feature `entra`")),
        headers: headers(server),
    }
}

#[cfg(feature = "entra")]
pub fn identity(section: &mut Section) -> Option<Identity> {
    let name = section.text("identity");
    if name.as_deref() == Some("client-secret") {
        section.require(&["tenant_id", "client_id", "client_secret"]);
    }
    let (tenant_id, client_id) = (section.text("tenant_id"), section.text("client_id"));
    let secret = section.parsed("client_secret", credential);
    let kind = match &*name? {
        "managed" => Kind::Managed { client_id },
        "workload" => Kind::Workload { tenant_id, client_id },
        "developer" => Kind::Developer,
        "client-secret" => {
            Kind::ClientSecret { tenant_id: tenant_id?, client_id: client_id?, secret: secret? }
        }
        _ => {
            let names = r#""managed", "workload", "client-secret" or "developer""#;
            section.complain("identity", format!("must be {names}"));
            return None;
        }
    };
    Some(Identity { kind, cache: section.context.tokens.clone() })
}
