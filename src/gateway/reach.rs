//! Wires up the ways in which people and their apps are told of things.

use std::sync::Arc;

use crate::{
    http::Reach,
    inbox::Inbox,
    jobs::Queue,
    notify::{
        Alerts, Askings, Composer, Digests, Notifier, Outbox, Reminders, Settings, link::Links,
        ntfy::Ntfy, push::Push, webhook::Webhook,
    },
    outbound::Connect,
    run,
};

pub fn serve(
    Settings { ntfy, push, approvals, webhook, .. }: Settings,
    runs: &run::Settings,
    Inbox { profiles, buckets, .. }: &Inbox,
    links: Links,
    queue: &mut Queue,
    connect: Connect,
) -> anyhow::Result<Reach> {
    let (store, rules) = (&profiles.store, &runs.notify);
    let askings = Arc::new(Askings { store: store.clone(), buckets: buckets.clone(), approvals });
    let ntfy_url = ntfy.as_ref().map(|ntfy| ntfy.url_to_show());
    let notifier = Notifier {
        composer: Composer {
            profiles: profiles.clone(),
            askings: askings.clone(),
            links: links.clone(),
        },
        ntfy: ntfy.map(|settings| Ntfy::new(&settings, connect)).transpose()?,
        push: Push::new(push.clone(), &links.home),
    };
    if let Some(settings) = webhook {
        let sender = Webhook::new(store.clone(), links.clone(), settings)?;
        queue.serve(Outbox {
            store: store.clone(),
            sender,
            lease: runs.lease,
            give_up_after: runs.retention,
        });
    }
    queue.serve(notifier.outbox());
    queue.serve(Alerts { store: store.clone(), rules: rules.clone() });
    queue.serve(Reminders { store: store.clone(), rules: rules.clone() });
    queue.serve(Digests { profiles: profiles.clone(), rules: rules.clone() });
    Ok(Reach { links, askings, push, ntfy_url })
}
