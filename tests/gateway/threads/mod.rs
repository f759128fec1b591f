//! Threads as real conversations have them: long, edited, and with photos.

#[cfg(target_os = "linux")]
mod bounds;
mod captures;
mod connecting;
mod endings;
mod files;
mod history;
mod listing;
mod meaning;
mod size;

use crate::support::*;

const MIB: usize = 1024 * 1024;

fn said(id: &str, role: &str, content: impl Into<Value>) -> Value {
    json!({"id": id, "role": role, "content": content.into()})
}

/// A turn on the thread `t` that sends these messages.
fn turn(messages: &[Value]) -> Value {
    json!({"threadId": "t", "runId": unique(), "protocolVersion": "1.0", "messages": messages})
}

/// Text that no compressor can shorten much, and that is the same for the same seed.
fn noise(seed: u64, bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    std::iter::repeat_with(|| random.alphanumeric()).take(bytes).collect()
}

impl Client {
    /// A field of the thread `t` of `remote`.
    async fn stored(&self, field: &str) -> Value {
        self.thread("remote", "t").await.ok()[field].take()
    }

    async fn replaced(&self) -> Vec<String> {
        agent::contents(self.stored("replaced").await.as_array().unwrap())
    }

    async fn delete_thread(&self) {
        let request = self.request(reqwest::Method::DELETE, "/api/agent/remote/threads/t");
        assert_eq!(Reply::to(request).await.status, 204);
    }
}
