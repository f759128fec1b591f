//! A set-up on each kind of store.

use super::*;

/// Returns the set-up, and whatever must outlive it.
pub async fn sqlite(config: &str) -> (Setup, ()) {
    (Setup::new(config), ())
}

#[cfg(feature = "postgres")]
pub async fn postgres(config: &str) -> (Setup, postgres::Cluster) {
    let cluster = postgres::Cluster::start().await;
    (Setup::new(config).env("AGUI_STORE", &cluster.url()), cluster)
}

#[cfg(feature = "cosmos")]
pub async fn cosmos(config: &str) -> (Setup, cosmos::Emulator) {
    let emulator = cosmos::Emulator::start().await;
    let setup = on_cosmos(config, &emulator);
    setup.succeed(&["store", "init"]).await;
    (setup, emulator)
}

#[cfg(feature = "cosmos")]
pub fn on_cosmos(config: &str, emulator: &cosmos::Emulator) -> Setup {
    Setup::new(config)
        .env("AGUI_STORE", &emulator.url("gateway"))
        .env("AGUI_COSMOS_KEY", "c2VjcmV0")
}

/// Declares a test of each case on each store. A case takes the set-up.
macro_rules! on_every_store {
    ($config:expr; $($case:ident),+ $(,)?) => {$(
        mod $case {
            use super::*;

            #[tokio::test(flavor = "multi_thread")]
            async fn on_sqlite() {
                $case(stores::sqlite($config).await.0).await;
            }

            #[cfg(feature = "postgres")]
            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs PostgreSQL"]
            async fn on_postgres() {
                let (setup, _cluster) = stores::postgres($config).await;
                $case(setup).await;
            }

            #[cfg(feature = "cosmos")]
            #[tokio::test(flavor = "multi_thread")]
            async fn on_cosmos() {
                $case(stores::cosmos($config).await.0).await;
            }
        }
    )+};
}
pub(crate) use on_every_store;
