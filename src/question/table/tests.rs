//! The table, row by row.

use serde_json::json;

use super::*;
use crate::{clock, protocol::Interrupt, question::Changes, run::Failure};

/// Makes a history, oldest first, from words such as `a=yes b`. Each is an asking by a run of its
/// own, and its question's id is its number. After the interrupt's id may come:
///
/// - `@x`: on another thread; `+`: in the same pause as the one before; `~`: expired;
/// - `=ANSWER`, and then `!` if that failed or `?` if it is in doubt, which asks again;
/// - `#`: superseded.
fn history(words: &str) -> Vec<Stored> {
    let mut questions: Vec<Stored> = Vec::new();
    for word in words.split_whitespace() {
        let (number, thread) = (questions.len(), if word.contains('@') { "x" } else { "t" });
        let interrupt = Interrupt {
            id: word[..1].to_owned(),
            tool_call_id: Some(format!("call-{}", &word[..1])),
            expires_at: word.contains('~').then(|| "2020-01-01T00:00:00Z".to_owned()),
            ..Interrupt::default()
        };
        let pause = if word.contains('+') {
            questions[0].run_id.clone()
        } else {
            Some(format!("pause-{number}").into())
        };
        let mut question =
            Question::new(interrupt, "agent", &thread.into(), Some(thread.to_owned()), pause);
        question.asked_at = Timestamp::from_second(number as i64).unwrap();
        (question.id, question.last_message) = (number.to_string(), Some(format!("m{number}")));
        if let Some((_, said)) = word.split_once('=') {
            let answer = Answer {
                names_no_thread: word.contains('@'),
                via: if word.contains('~') { Via::Deadline } else { Via::Api },
                ..says(said.trim_end_matches(['!', '?', '#']))
            };
            question.take(answer.given(&question, &format!("run-{number}").into()), &questions);
        }
        questions.insert(0, Versioned::committed(question, String::new()));
        if word.contains(['!', '?']) {
            let failure = Failure::new("code", "");
            let mut again =
                Changes::after_failure(questions[..1].to_vec(), &failure, word.contains('?'))
                    .asked
                    .remove(0);
            again.id = (number + 1).to_string();
            questions.insert(0, Versioned::committed(again, String::new()));
        }
        if word.contains('#') {
            questions[0].supersede();
        }
    }
    questions
}

fn says(text: &str) -> Answer<'static> {
    match text {
        "cancel" => Answer { status: ResumeStatus::Cancelled, ..Answer::default() },
        _ => Answer { payload: Some(json!(text)), ..Answer::default() },
    }
}

/// `how` is words too: `id:a`, `question:1`, `call:a`, `new`, `alone`, `resent` and `seen:0`.
fn ruling(words: &str, text: &str, how: &str) -> String {
    let (questions, mut answer, mut transcript) = (history(words), says(text), Vec::new());
    for word in how.split_whitespace() {
        match word.split_once(':').unwrap_or((word, "")) {
            ("id", id) => answer.target = Target::Interrupt(id.to_owned()),
            ("question", id) => answer.target = Target::Question(id.to_owned()),
            ("call", id) => answer.target = Target::Call(format!("call-{id}")),
            ("seen", number) => transcript.push(Message::user(format!("m{number}"), "")),
            ("new", _) => answer.is_new_request = true,
            ("alone", _) => answer.names_no_thread = true,
            ("resent", _) => answer.is_resent = true,
            other => panic!("{other:?}"),
        }
    }
    match rule(&questions, &Answer { transcript: &transcript, ..answer }, clock::now()) {
        Ruling::Accept(question) => format!("accept {}", question.id),
        Ruling::Repeat(_, run_id) => format!("follow {}", run_id.unwrap()),
        Ruling::Closed(question) => format!("closed {}", question.id),
        Ruling::Expired(question) => format!("expired {}", question.id),
        Ruling::Ambiguous => "ambiguous".to_owned(),
        Ruling::Unknown => "unknown".to_owned(),
    }
}

#[test]
fn each_row() {
    let rows = [
        // One question.
        ("", "yes", "", "unknown"),
        ("a", "yes", "", "accept 0"),
        ("a", "yes", "id:b", "unknown"),
        ("a", "yes", "call:a", "accept 0"),
        ("a=yes", " yes\n", "", "follow run-0"),
        ("a=yes", "no", "new id:a", "closed 0"),
        ("a=yes", "cancel", "", "closed 0"),
        ("a=cancel", "cancel", "", "follow run-0"),
        // The agent has asked again.
        ("a=yes b", "yes", "", "follow run-0"),
        ("a=yes b", "yes", "new", "follow run-0"),
        ("a=yes b", "yes", "id:b", "accept 1"),
        ("a=yes b", "no", "", "accept 1"),
        ("a=yes a", "yes", "id:a", "follow run-0"),
        ("a=yes a", "yes", "question:0", "follow run-0"),
        ("a=yes a", "no", "question:0", "closed 0"),
        ("a=yes a", "yes", "question:1", "accept 1"),
        ("a=yes a", "yes", "new id:a", "accept 1"),
        ("a=yes a", "yes", "new id:a seen:0", "follow run-0"),
        ("a=yes a", "no", "new id:a seen:0", "closed 0"),
        ("a=yes a", "yes", "id:a seen:0 seen:1", "accept 1"),
        ("a=yes a", "yes", "new call:a resent", "follow run-0"),
        ("a=yes b=no a", "yes", "id:a", "accept 2"),
        ("a=cancel a", "cancel", "id:a", "follow run-0"),
        // Several fit.
        ("a a@", "yes", "id:a alone", "ambiguous"),
        ("a@=yes a", "yes", "id:a alone", "ambiguous"),
        ("a@=yes a", "yes", "id:a alone new", "accept 1"),
        ("a@=yes a", "no", "id:a alone", "accept 1"),
        ("a b+", "yes", "", "ambiguous"),
        ("a~ b+", "yes", "", "ambiguous"),
        ("a~ b+", "yes", "id:b", "accept 1"),
        ("a b+", "yes", "id:a", "accept 0"),
        ("a=yes b c+", "yes", "", "follow run-0"),
        // The continuation failed.
        ("a=yes!", "yes", "", "accept 1"),
        ("a=yes!", "yes", "question:0", "follow run-0"),
        ("a=yes?", "yes", "", "follow run-0"),
        ("a=yes?", "yes", "id:a", "follow run-0"),
        ("a=yes?", "yes", "question:1", "accept 1"),
        ("a=yes?", "yes", "new", "accept 1"),
        ("a=yes?", "no", "", "accept 1"),
        ("a=yes?", "cancel", "", "accept 1"),
        // The agent moved on.
        ("a# b", "yes", "new id:a", "closed 0"),
        ("a# b", "cancel", "id:a", "closed 0"),
        ("a# a", "yes", "new id:a seen:0", "closed 0"),
        ("a=yes!#", "yes", "", "closed 1"),
        ("a=yes!# b", "yes", "id:a", "closed 1"),
        ("a=yes!# b", "yes", "", "closed 1"),
        ("a=yes!# b", "yes", "question:0", "closed 1"),
        ("a=yes!# b", "yes", "id:b", "accept 2"),
        ("a=yes# a", "yes", "id:a", "closed 0"),
        ("a=yes!# a", "yes", "id:a", "closed 1"),
        // Its time is up.
        ("a~", "yes", "", "expired 0"),
        ("a~", "cancel", "", "accept 0"),
        ("a=cancel a~", "cancel", "id:a", "follow run-0"),
        ("a=cancel a~", "cancel", "new id:a", "accept 1"),
        ("a=yes b~=cancel c", "yes", "", "follow run-0"),
        ("a~ b", "cancel", "id:a", "expired 0"),
        ("a=yes b~", "yes", "", "follow run-0"),
    ];
    for (history, text, how, expected) in rows {
        assert_eq!(ruling(history, text, how), expected, "{text:?} by {how:?} after {history:?}");
    }
}

#[test]
fn one_who_answers_too_late_is_told_what_really_happened() {
    let decision = |words| history(words)[0].decision();
    assert!(decision("a=yes").ends_with(r#"answered. The answer was "yes"."#));
    assert!(decision("a=cancel").ends_with("It was cancelled."));
    assert!(!decision("a#").contains("answered"));

    let mut approved = history("a=yes").remove(0);
    approved.answer.as_mut().unwrap().payload = None;
    assert!(!approved.decision().contains("cancelled"));
}
