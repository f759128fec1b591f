//! Made-up notes, and inboxes of them in the formats that `import` reads.

use jiff::{
    SignedDuration, Timestamp, ToSpan,
    civil::{Date, date},
};
use serde_json::{Value, json};

const WORDS: [&str; 32] = [
    "ask", "book", "budget", "call", "cancel", "car", "check", "dentist", "draft", "email", "fix",
    "flight", "friday", "garden", "gift", "idea", "invoice", "kitchen", "lunch", "meeting",
    "order", "parcel", "pay", "plan", "renew", "report", "school", "send", "ticket", "today",
    "visit", "weekend",
];

/// In about a quarter of the items.
pub const COMMON_WORD: &str = "invoice";
/// Only in the oldest item, which a scan comes to last.
pub const RARE_WORD: &str = "zeppelin";
pub const ABSENT_WORD: &str = "quagga";
pub const RARE_STATUS: &str = "unresolved";
pub const RARE_BUCKET: &str = "People";
/// Items in each of those, spread evenly whatever the size. A filter with no index would slow down.
pub const RARE_ITEMS: usize = 200;
/// Only the items with the rare status are due before it, the newest soonest.
pub const EARLY: &str = "2031-01-01";

/// The same for the same seed.
pub fn words(seed: usize, count: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    (0..count).map(|_| WORDS[random.usize(..WORDS.len())]).collect::<Vec<_>>().join(" ")
}

pub struct Item {
    number: usize,
    pub status: &'static str,
    pub bucket: Option<&'static str>,
    due: Option<Date>,
}

/// Oldest first.
pub fn inbox(size: usize) -> impl DoubleEndedIterator<Item = Item> + ExactSizeIterator {
    (0..size).map(move |number| {
        let (status, bucket) = match number % (size / RARE_ITEMS) {
            0 => (RARE_STATUS, None),
            1 => ("classified", Some(RARE_BUCKET)),
            _ => ("classified", Some(["Admin", "Ideas", "Projects"][number % 3])),
        };
        let due = match status {
            RARE_STATUS => Some(date(2030, 1, 1) - ((number * RARE_ITEMS / size) as i32).days()),
            _ => (number % 7 == 0).then_some(date(2031, 6, 1)),
        };
        Item { number, status, bucket, due }
    })
}

/// Import gives each of these an open question.
pub fn parked(size: usize) -> impl ExactSizeIterator<Item = Item> {
    (0..size).map(|number| Item { number, status: "pending", bucket: None, due: None })
}

impl Item {
    pub fn id(&self) -> String {
        format!("item-{:08}", self.number)
    }

    pub fn text(&self) -> String {
        match self.number {
            0 => format!("ask about the {RARE_WORD}"),
            number => format!("{} {number}", words(number, 10)),
        }
    }

    /// All are but those in the rare bucket.
    pub fn is_done(&self) -> bool {
        self.bucket != Some(RARE_BUCKET)
    }

    fn time(&self) -> Timestamp {
        Timestamp::constant(1_700_000_000, 0) + SignedDuration::from_secs(self.number as i64)
    }

    /// As a line of an export, which unlike the old backend's format has dates and ticks.
    pub fn exported(&self, text: &str) -> Value {
        let filing = |bucket| {
            json!({
                "bucket": bucket, "confidence": 0.9, "all_scores": {}, "classified_by": "Classifier", "agent_chain": [], "classified_at": self.time(),
            })
        };
        let document = json!({
            "id": self.id(),
            "raw_text": text,
            "status": self.status,
            "created_at": self.time(),
            "updated_at": self.time(),
            "source": "text",
            "classification": self.bucket.map(filing),
            "exchanges": [],
            "thread_id": self.id(),
            "message_id": self.id(),
            "completed_at": self.is_done().then(|| self.time()),
            "due": self.due.map(|date| json!({"date": date})),
        });
        json!({"user": "default", "kind": "item", "document": document})
    }

    pub fn document(self) -> Value {
        json!({
            "id": self.id(),
            "userId": "default",
            "rawText": self.text(),
            "title": format!("Note {}", self.number),
            "status": self.status,
            "createdAt": self.time(),
            "classificationMeta": self.bucket.map(|name| json!({"bucket": name, "confidence": 0.9})),
        })
    }
}
