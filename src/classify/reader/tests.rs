use proptest::prelude::*;
use serde_json::Value;

use super::*;

const DEFAULTS: [&str; 4] = ["People", "Projects", "Ideas", "Admin"];

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

fn has(names: &[String], name: &str) -> bool {
    names.iter().any(|own| own == name)
}

/// How many answers there are, those that were misread, and those that chose a bucket wrongly.
fn score(set: &str) -> (usize, Vec<String>, Vec<String>) {
    let (mut misread, mut misfiled) = (Vec::new(), Vec::new());
    for line in set.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let own = texts(&case["buckets"]);
        let buckets = if own.is_empty() { DEFAULTS.to_vec() } else { own };
        let offered: Vec<String> = texts(&case["offered"]).into_iter().map(Into::into).collect();
        let reading = read(case["answer"].as_str().unwrap(), &offered, &buckets);
        let rejected = texts(&case["ruledOut"]);
        let heard_them = rejected.iter().all(|name| has(&reading.ruled_out, name));
        let is_right = match (case["means"].as_str().unwrap(), &reading.meaning) {
            ("bucket", Meaning::Choice(bucket)) => case["bucket"] == *bucket,
            ("rule_out", Meaning::RulingOut | Meaning::Description) => {
                heard_them && reading.ruled_out.len() == rejected.len()
            }
            ("shrug", Meaning::Unclear) | ("dismiss", Meaning::Dismissal) => true,
            ("describe", Meaning::Description) => reading.ruled_out.is_empty(),
            _ => false,
        };
        let may_be_filed = |name: &&str| match &reading.meaning {
            Meaning::Choice(bucket) => bucket == name,
            Meaning::Dismissal => false,
            _ => !has(&reading.ruled_out, name) && !has(&reading.doubted, name),
        };
        let told = format!("{} {} {}: {reading:?}", case["answer"], case["means"], case["bucket"]);
        if rejected.iter().any(may_be_filed) {
            misfiled.push(told.clone());
        }
        if !is_right {
            misread.push(told);
        }
    }
    (set.lines().count(), misread, misfiled)
}

#[test]
fn held_out_answers_are_understood_and_never_filed_against() {
    let (count, misread, misfiled) = score(include_str!("../../../tests/data/answers.jsonl"));
    println!("Of {count} answers, {} were misread: {misread:#?}", misread.len());
    assert!(misread.len() * 100 <= count * 5 && misfiled.is_empty(), "{misfiled:#?}");
}

/// A choice by its name, or another meaning, and then each bucket that is ruled out after a minus.
fn gist(answer: &str, offered: [&str; 2], buckets: &[&str]) -> String {
    let Reading { meaning, ruled_out, .. } = read(answer, &offered.map(Into::into), buckets);
    let meaning = match meaning {
        Meaning::Choice(bucket) => return bucket,
        other => format!("{other:?}"),
    };
    ruled_out.iter().fold(meaning, |gist, name| format!("{gist} -{name}"))
}

fn assert_read(offered: [&str; 2], buckets: &[&str], expected: &[(&str, &[&str])]) {
    let mut wrong = Vec::new();
    for (meaning, answers) in expected {
        let gists = answers.iter().map(|answer| (answer, gist(answer, offered, buckets)));
        wrong.extend(gists.filter(|(_, gist)| gist != meaning));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_bucket_is_chosen_by_any_form_of_its_name_or_by_its_place() {
    let admin = ["amdin", "ADMIN!!", "add min", "2", "the second one", "option b", "the latter"];
    let expected = [
        ("Admin", &admin[..]),
        ("Ideas", &["idaes", "💡", "1st", "just an idea", "the former please"]),
        ("People", &["person", "ppl", "neither, it's a people thing"]),
        ("Projects", &["that's for a project", "proj"]),
    ];
    assert_read(["Ideas", "Admin"], &DEFAULTS, &expected);
}

#[test]
fn a_negation_reaches_as_far_as_its_clause() {
    let admin = [
        "Admin, not Ideas",
        "not ideas admin",
        "its not an idea its admin",
        "ideas, no wait, admin",
        "admin rather than ideas",
        "can't be anything but admin",
        "not the first one, the second",
    ];
    let not_admin =
        ["anything but admin", "admin is wrong", "I'd rather not have it in admin", "Admin? No."];
    let expected = [
        ("Admin", &admin[..]),
        ("Ideas", &["It's an idea, not urgent", "no rush, ideas", "why not ideas"]),
        ("RulingOut -Admin", &not_admin),
        ("RulingOut -Ideas -Admin", &["neither", "none of those", "not ideas or admin"]),
        ("Description -Admin", &["not admin, it's about my aunt"]),
    ];
    assert_read(["Ideas", "Admin"], &DEFAULTS, &expected);
}

#[test]
fn shrugs_dismissals_and_descriptions_choose_nothing() {
    let expected = [
        ("Unclear", &["I have no idea what this is", "🤷", "both", "ideas or admin", "sdfgh"][..]),
        ("Dismissal", &["delete it", "never mind", "stop asking me", "skip"]),
        ("Description", &["cancel the gym membership", "first I must call the bank"]),
    ];
    assert_read(["Ideas", "Admin"], &DEFAULTS, &expected);
}

#[test]
fn a_users_own_buckets_are_read_the_same_way() {
    let buckets = ["Work", "Home & Garden", "Santé", "To Read", "Later", "仕事"];
    let expected = [
        ("Home & Garden", &["garden", "home and garden", "not work, the second"][..]),
        ("Santé", &["sante"]),
        ("To Read", &["to-read", "read"]),
        ("Later", &["put it in later"]),
        ("仕事", &["仕事"]),
        ("RulingOut -Work", &["nothing to do with work"]),
        ("RulingOut -Work -Home & Garden", &["neither of those work"]),
    ];
    assert_read(["Work", "Home & Garden"], &buckets, &expected);
}

proptest! {
    #![proptest_config(crate::testing::seeded(256))]

    #[test]
    fn no_answer_both_chooses_and_rules_out_a_bucket(
        answer in "((not|no|but|admin|ideas|neither|2|it's|wait|or|\\PC{0,4})[ ,.?]{1,2}){0,12}"
    ) {
        let reading = read(&answer, &["Ideas".into(), "Admin".into()], &DEFAULTS);
        if let Meaning::Choice(bucket) = &reading.meaning {
            prop_assert!(!reading.ruled_out.contains(bucket));
        }
    }
}
